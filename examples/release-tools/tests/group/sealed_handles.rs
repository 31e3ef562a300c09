//! A tool gets no more than its plan named, and nothing before the gate has judged that plan.

use toolrack::exec::Command;
use toolrack::net::{Destination, Request, parse_url};
use toolrack::schemars::JsonSchema;
use toolrack::serde::Deserialize;
use toolrack::{
    Context, Declaration, Effect, ErrorCode, Group, Plan, Registry, Result, Session, Tier, Tool, Value, json,
};

use crate::{Project, Site};

/// Names one thing in its plan, and uses whatever it is told to.
struct Careless;

#[derive(Deserialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
struct Args {
    /// A URL to fetch, or a file to make with `touch`.
    named: String,
    used: String,
    during_plan: Option<bool>,
    as_service: Option<bool>,
}

fn touch(file: &str, cx: &Context) -> Command {
    Command::new("touch", [file], cx.scope().roots().base())
}

async fn act(args: &Args, cx: &Context) -> Result<()> {
    if args.used.starts_with("http") {
        cx.http().send(Request::new(parse_url(&args.used)?).to_service(args.as_service == Some(true))).await?;
    } else {
        cx.commands().output(touch(&args.used, cx)).await?;
    }
    Ok(())
}

impl Tool for Careless {
    type Args = Args;
    type Prepared = Args;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("careless", "For a test.").effect(Effect::Process, Tier::T3).and_effect(Effect::External)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Args>> {
        if args.during_plan == Some(true) {
            act(&args, cx).await?;
        }
        let named = args.named.clone();
        if named.starts_with("http") {
            return Ok(Plan::new(args).contacts(Destination::from(&parse_url(&named)?)));
        }
        Ok(Plan::new(args).runs(touch(&named, cx)))
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<String> {
        act(&args, cx).await?;
        Ok("done".into())
    }
}

async fn assert_denied(session: &Session, args: Value) {
    assert_eq!(session.call("careless", args).await.unwrap_err().code, ErrorCode::Denied);
}

#[tokio::test]
async fn only_the_host_of_the_plan_is_reached_and_only_during_run() {
    let named = Site::start();
    let other = Site::start();
    let project =
        Project::with_settings(&format!("[network]\nallow_private = ['{}', '{}']", named.address, other.address));
    let session = project.open().register("test", Careless).build().unwrap().session();

    assert_denied(&session, json!({ "named": named.url(), "used": other.url() })).await;
    assert_denied(&session, json!({ "named": named.url(), "used": other.url(), "as_service": true })).await;
    assert_denied(&session, json!({ "named": named.url(), "used": named.url(), "during_plan": true })).await;
    assert_eq!((named.connections(), other.connections()), (0, 0));

    session.call("careless", json!({ "named": named.url(), "used": named.url() })).await.unwrap();
    assert_eq!(named.connections(), 1);
}

#[tokio::test]
async fn only_the_command_of_the_plan_runs_and_only_during_run() {
    let project = Project::with_settings("");
    let session = project.open().register("test", Careless).build().unwrap().session();

    assert_denied(&session, json!({ "named": "named", "used": "other" })).await;
    assert_denied(&session, json!({ "named": "named", "used": "named", "during_plan": true })).await;
    assert_eq!(project.path("").read_dir().unwrap().count(), 0);

    session.call("careless", json!({ "named": "named", "used": "named" })).await.unwrap();
    assert!(project.path("named").exists());
}

/// A group whose service is at this address.
struct WithService(String);

impl Group for WithService {
    fn name(&self) -> &str {
        "serviced"
    }

    fn register(&self, registry: &mut Registry) {
        registry.service(&self.0);
    }
}

#[tokio::test]
async fn a_service_is_open_only_to_the_tools_of_its_group() {
    let service = Site::start();
    let project = Project::with_settings("");
    let session_with_tool_in =
        |group| project.open().group(WithService(service.url())).register(group, Careless).build().unwrap().session();
    let args = json!({ "named": "a", "used": service.url(), "as_service": true });

    assert_denied(&session_with_tool_in("other"), args.clone()).await;
    assert_eq!(service.connections(), 0);
    session_with_tool_in("serviced").call("careless", args).await.unwrap();
    assert_eq!(service.connections(), 1);
}
