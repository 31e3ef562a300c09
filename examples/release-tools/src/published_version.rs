//! `published_version`: a tool that fetches.

use toolrack::net::{Destination, Request, Url, parse_url};
use toolrack::schemars::JsonSchema;
use toolrack::serde::Deserialize;
use toolrack::{Context, Declaration, Effect, Plan, Result, Subject, Tier, Tool, bail};

const MAX_BYTES: usize = 1 << 10;

pub struct PublishedVersion;

#[derive(Deserialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
pub struct Args {
    /// Of a file that holds only the version
    url: String,
}

impl Tool for PublishedVersion {
    type Args = Args;
    type Prepared = Url;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("published_version", "Fetch the version that a site has published.")
            .effect(Effect::External, Tier::T1)
            .subject(Subject::Host)
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Url>> {
        let url = parse_url(&args.url)?;
        let host = Destination::from(&url);
        Ok(Plan::new(url).contacts(host))
    }

    async fn run(&self, url: Url, cx: &Context) -> Result<String> {
        let mut response = cx.http().send(Request::new(url)).await?;
        if response.status() != 200 {
            bail!(Failed, "the site answered with status {}; check the url", response.status());
        }
        let body = response.bytes(MAX_BYTES).await?;
        Ok(String::from_utf8_lossy(&body).trim().into())
    }
}
