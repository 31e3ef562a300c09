//! A tool changes only the files that its plan named, and reads none that a rule denies.

use toolrack::schemars::JsonSchema;
use toolrack::serde::Deserialize;
use toolrack::{Context, Declaration, Effect, ErrorCode, Plan, Result, Tier, Tool, json};

use crate::Project;

/// Names one path in its plan, and uses whichever it is told to without resolving it.
struct Careless;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
struct Args {
    /// Named as a file that it saves.
    named: Option<String>,
    used: String,
    during_plan: Option<bool>,
}

/// Writes the file if the plan names one, and otherwise reads it.
fn act(args: &Args, cx: &Context) -> Result<()> {
    let path = cx.scope().roots().base().join(&args.used);
    if args.named.is_some() {
        cx.files().change(|changes| changes.write(&path, b"new".into()))?;
    } else {
        cx.files().rehearse(|changes| changes.read(&path))?;
    }
    Ok(())
}

impl Tool for Careless {
    type Args = Args;
    type Prepared = Args;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("careless", "For a test.").effect(Effect::Read, Tier::T0)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Args>> {
        if args.during_plan == Some(true) {
            act(&args, cx)?;
        }
        match &args.named {
            Some(named) => Ok(Plan::new(args.clone()).saves(cx.resolve(named)?, cx)),
            None => Ok(Plan::new(args)),
        }
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<String> {
        act(&args, cx)?;
        Ok("done".into())
    }
}

#[tokio::test]
async fn only_the_file_of_the_plan_changes_and_only_during_run() {
    let project = Project::with_settings("");
    let session = project.open().register("test", Careless).build().unwrap().session();
    for args in [
        json!({ "named": "a", "used": "b" }),
        json!({ "named": "file_cache_dir/a", "used": "b" }),
        json!({ "named": "a", "used": "a/../../outside" }),
        json!({ "named": "a", "used": "a", "during_plan": true }),
    ] {
        assert_eq!(session.call("careless", args.clone()).await.unwrap_err().code, ErrorCode::Denied, "{args}");
    }
    assert_eq!(project.path("").read_dir().unwrap().count(), 0);
    assert!(!project.path("../outside").exists());

    session.call("careless", json!({ "named": "new/a", "used": "new/a" })).await.unwrap();
    assert!(project.path("new/a").exists());
    session.call("undo", json!({})).await.unwrap();
    assert!(!project.path("new").exists());
}

#[tokio::test]
async fn a_file_that_is_denied_or_outside_cannot_be_read_even_if_no_plan_names_it() {
    let project = Project::with_settings("[security]\ndeny = ['read(secret)']");
    for name in ["plain", "secret", "../outside"] {
        project.put(name, "text");
    }
    let session = project.open().register("test", Careless).build().unwrap().session();
    for during_plan in [false, true] {
        let read = |name| session.call("careless", json!({ "used": name, "during_plan": during_plan }));
        read("plain").await.unwrap();
        assert_eq!(read("secret").await.unwrap_err().code, ErrorCode::Denied);
        assert_eq!(read("../outside").await.unwrap_err().code, ErrorCode::Denied);
    }
}
