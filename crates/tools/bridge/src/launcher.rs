//! From a server's settings to a transport: a program with pipes, or an HTTP endpoint.

use std::collections::HashMap;

use http::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use toolrack_api::exec::{Command, Commands, ProcessGroup, Sender, Service, StopOnDrop};
use toolrack_api::fs::{Roots, create_private_dir};
use toolrack_api::net::{BaseUrl, Http, Url};
use toolrack_api::util::variables;
use toolrack_api::{Context, REQUEST_BYTES, Result, bail};

use crate::http::GuardedClient;
use crate::login::Tokens;
use crate::settings::Config;
use crate::size::LimitedOutput;

type StdioTransport = AsyncRwTransport<RoleClient, LimitedOutput, Sender>;

/// The handles of one call with which a server can be started.
///
/// A start goes on in the background when the call gives up. It holds this and not the `Context`, which would keep the
/// session and the engine alive.
#[derive(Clone)]
pub(crate) struct Launcher {
    commands: Commands,
    http: Http,
    roots: Roots,
}

impl Launcher {
    pub fn of(cx: &Context) -> Self {
        Self { commands: cx.commands().clone(), http: cx.http().clone(), roots: cx.scope().roots().clone() }
    }

    /// Starts `program`, which is the `command` of `config`, as one of `processes`.
    pub async fn start_program(
        &self,
        program: &str,
        config: &Config,
        processes: &ProcessGroup,
    ) -> Result<(StopOnDrop, StdioTransport)> {
        let roots = &self.roots;
        let mut command = command_for(program, config, roots)?;
        if config.sandbox {
            add_bounds(&mut command, config, roots)?;
        }

        // If the folder cannot be made, starting the program in it says so.
        let config_folder = roots.folders.config.clone();
        let _ = tokio::task::spawn_blocking(move || create_private_dir(&config_folder)).await;

        let (process, stdin, stdout) = self.commands.in_group(processes).start_piped(command).await?;
        let stdout = LimitedOutput::new(stdout);
        let transport = AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(REQUEST_BYTES);
        Ok((process, transport))
    }

    /// A transport to the `url` of `config`. Nothing is sent yet.
    pub fn http_transport(&self, config: &Config) -> Result<StreamableHttpClientTransport<GuardedClient>> {
        let roots = &self.roots;
        let url = url_of(config, roots)?;
        let headers = headers_for(config, roots)?;
        let has_key = headers.contains_key(&http::header::AUTHORIZATION);
        let tokens = (!has_key).then(|| Tokens::of(&config.name, &url, &self.http, roots));

        let options = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        Ok(StreamableHttpClientTransport::with_client(GuardedClient::new(self.http.clone(), url, tokens), options))
    }
}

pub(crate) fn url_of(config: &Config, roots: &Roots) -> Result<Url> {
    let address = expand(config.url.as_deref().unwrap_or_default(), roots)?;
    // The parser's own error repeats the address, which may hold a key.
    match BaseUrl::try_from(address) {
        Ok(BaseUrl(url)) => Ok(url),
        Err(_) => bail!(InvalidArguments, "its url must start with http:// or https://"),
    }
}

fn command_for(program: &str, config: &Config, roots: &Roots) -> Result<Command> {
    // Not the workspace, where `npx` or `python -m` would run a model's files in place of the server's.
    let cwd = match &config.cwd {
        Some(written) => roots.folders.config.join(expand_path(written, roots)?),
        None => roots.folders.config.clone(),
    };

    let mut args = Vec::new();
    for written in &config.args {
        args.push(expand_path(written, roots)?);
    }

    let mut command = Command::new(expand_path(program, roots)?, args, &cwd);
    for (name, written) in &config.env {
        command.env.push((name.clone(), expand(written, roots)?));
    }
    Ok(command)
}

fn add_bounds(command: &mut Command, config: &Config, roots: &Roots) -> Result<()> {
    let mut service = Service::new(roots.folders.state.join("mcp").join(&config.name));
    service.workspace = config.workspace;
    service.hosts = config.hosts.clone();
    command.service = Some(service);

    for written in &config.read {
        command.needs.read.push(roots.folders.config.join(expand_path(written, roots)?));
    }
    for written in &config.write {
        command.needs.write.push(roots.folders.config.join(expand_path(written, roots)?));
    }
    Ok(())
}

fn headers_for(config: &Config, roots: &Roots) -> Result<HashMap<HeaderName, HeaderValue>> {
    let mut headers = HashMap::new();
    for (name, written) in &config.headers {
        let value = expand(written, roots)?;
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
            bail!(InvalidArguments, "its header {name} has a character that headers cannot hold");
        };
        headers.insert(name, value);
    }
    Ok(headers)
}

/// A value of the settings, with its variables replaced.
fn expand(written: &str, roots: &Roots) -> Result<String> {
    let workspace = roots.base().display().to_string();
    variables::expand(written, &workspace)
}

/// A path or an argument of the settings, with its variables and `~` replaced.
pub(crate) fn expand_path(written: &str, roots: &Roots) -> Result<String> {
    let text = expand(written, roots)?;
    if let Some(rest) = text.strip_prefix("~/").or(text.strip_prefix('~').filter(|rest| rest.is_empty()))
        && let Some(home) = &roots.folders.user_home
    {
        return Ok(home.join(rest).display().to_string());
    }
    Ok(text)
}
