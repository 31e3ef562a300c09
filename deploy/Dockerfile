# The image of both the gateway and the callers' pods. From the project's root: docker build -f deploy/Dockerfile .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/toolrack --root /installed

FROM debian:bookworm-slim
# Add here what your agents work with, such as chromium, nodejs or a compiler.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git python3 python3-venv tini \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --home-dir /data/home --no-create-home toolrack
COPY --from=build /installed/bin/toolrack /usr/local/bin/
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/toolrack/
USER 10001
ENTRYPOINT ["tini", "--", "toolrack"]
