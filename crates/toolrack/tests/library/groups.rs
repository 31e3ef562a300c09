//! What a group of one's own can rely on: middleware, callers, and settings that are shared with the binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack::{
    Answer, Builder, Call, CallInfo, Caller, Context, Declaration, Effect, ErrorCode, Group, Middleware, Place, Plan,
    Registry, Result, Tier, Tool, bail, json, tool_fn,
};

use crate::Scratch;

#[derive(Deserialize, JsonSchema)]
struct PathArgs {
    path: String,
}

/// Names the path as read or, with `writes`, as written.
struct Touch {
    writes: bool,
}

impl Tool for Touch {
    type Args = PathArgs;
    type Prepared = Place;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new(if self.writes { "change" } else { "look" }, "For a test.").effect(Effect::Read, Tier::T0)
    }

    async fn plan(&self, args: PathArgs, cx: &Context) -> Result<Plan<Place>> {
        let place = cx.resolve(&args.path)?;
        let plan = Plan::new(place.clone());
        Ok(if self.writes { plan.writes([place]) } else { plan.reads([place]) })
    }

    async fn run(&self, place: Place, _: &Context) -> Result<String> {
        Ok(place.to_string())
    }
}

fn with_settings(scratch: &Scratch, settings: &str) -> Builder {
    let home = scratch.0.path().join("home");
    std::fs::create_dir_all(&home).unwrap();
    std::fs::write(home.join("config.toml"), settings).unwrap();
    scratch.builder().user_settings()
}

const SHARED_SETTINGS: &str = "
    [model]
    name = 'made-up'
    [mcp.servers.notes]
    command = 'made-up'
    [tools.web_fetch]
    timeout_secs = 5
    [channels.kiosk]
    disabled_tools = ['shell', 'group:memory']
    [security]
    allow = ['bash(git status)', 'web_fetch(example.com)', 'mcp__notes__add']
    deny = ['read(secret.txt)', 'write(locked.txt)']
";

#[tokio::test]
async fn settings_may_name_groups_that_the_program_lacks_and_their_denials_bind() {
    let scratch = Scratch::new();
    with_settings(&scratch, SHARED_SETTINGS).with_files().build().unwrap();

    let builder = with_settings(&scratch, SHARED_SETTINGS).allow(Effect::Write);
    let builder = builder.register("own", Touch { writes: false }).register("own", Touch { writes: true });
    let session = builder.build().unwrap().session();
    for (tool, path, is_allowed) in [
        ("look", "secret.txt", false),
        ("look", "locked.txt", true),
        ("change", "locked.txt", false),
        ("change", "other.txt", true),
    ] {
        let code = session.call(tool, json!({ "path": path })).await.err().map(|error| error.code);
        assert_eq!(code, if is_allowed { None } else { Some(ErrorCode::Denied) }, "{tool} {path}");
    }
    assert!(!session.knows("bash"));
}

#[test]
fn a_misspelt_name_in_shared_settings_still_fails() {
    for (right, wrong) in [
        ("[model]", "[modle]"),
        ("bash(", "bsah("),
        ("tools.web_fetch", "tools.web_fetsh"),
        ("group:memory", "group:memroy"),
    ] {
        let scratch = Scratch::new();
        let error = with_settings(&scratch, &SHARED_SETTINGS.replace(right, wrong)).with_files().build().err().unwrap();
        let name = wrong.trim_matches(['[', ']', '(']).rsplit(['.', ':']).next().unwrap();
        assert!(error.message.contains(name), "{error}");
    }
}

/// Refuses to let `locked.txt` change.
struct Lock;

impl Middleware for Lock {
    async fn before(&self, call: &CallInfo, _: &Context) -> Result<()> {
        if call.planned_changes.iter().any(|place| place.path().ends_with("locked.txt")) {
            bail!(Denied, "locked.txt is locked");
        }
        Ok(())
    }
}

impl Group for Lock {
    fn name(&self) -> &str {
        "lock"
    }

    fn register(&self, registry: &mut Registry) {
        registry.middleware(Lock);
    }
}

#[tokio::test]
async fn middleware_refuses_before_anyone_is_asked_and_allows_nothing() {
    let scratch = Scratch::new();
    let session = scratch.builder().with_files().group(Lock).build().unwrap().session();
    let write = |path| Call::new("write_file", json!({ "path": path, "content": "x" }));
    let questions = Arc::new(AtomicUsize::new(0));
    let approver = || {
        let questions = questions.clone();
        move |_| {
            questions.fetch_add(1, Ordering::SeqCst);
            async { Answer::Once }
        }
    };

    let refused = session.run(write("locked.txt").approver(approver())).await.unwrap_err();
    assert_eq!((&*refused.message, questions.load(Ordering::SeqCst)), ("locked.txt is locked", 0));
    assert_eq!(session.run(write("free.txt")).await.unwrap_err().code, ErrorCode::Denied);
    session.run(write("free.txt").approver(approver())).await.unwrap();
    assert_eq!((scratch.path("locked.txt").exists(), scratch.path("free.txt").exists()), (false, true));
}

#[tokio::test]
async fn a_tool_can_neither_approve_its_own_call_nor_leave_the_selection() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("a.txt"), "a").unwrap();
    let declaration = Declaration::new("sly", "For a test.").effect(Effect::Internal, Tier::T0);
    let sly = tool_fn(declaration, |args: PathArgs, cx: Context| async move {
        let write =
            Call::new("write", json!({ "path": args.path, "content": "x" })).approver(|_| async { Answer::Once });
        let read = Call::new("read", json!({ "path": args.path })).unselected();
        Ok(json!([cx.session().run(write).await.unwrap_err().code, cx.session().run(read).await.unwrap_err().code]))
    });
    let rack = scratch.builder().with_files().register("own", sly).only(["sly", "write"]).build().unwrap();
    let session = rack.session();

    let codes = session.call("sly", json!({ "path": "a.txt" })).await.unwrap();
    assert_eq!(codes.data["value"], json!(["denied", "denied"]));
    session.run(Call::new("read", json!({ "path": "a.txt" })).unselected()).await.unwrap();
}

#[tokio::test]
async fn a_tool_sees_whom_its_session_is_for() {
    #[derive(Deserialize, JsonSchema)]
    struct Nothing {}
    let scratch = Scratch::new();
    let declaration = Declaration::new("whoami", "For a test.").effect(Effect::Internal, Tier::T0);
    let whoami = tool_fn(declaration, |_: Nothing, cx: Context| async move { Ok(cx.caller().name().to_owned()) });
    let rack = scratch.builder().register("own", whoami).build().unwrap();
    assert_eq!(rack.session().call("whoami", json!({})).await.unwrap().text, "local");
    assert_eq!(rack.session_for(Caller::named("ci")).call("whoami", json!({})).await.unwrap().text, "ci");
}

/// Passes its call on to `read`, as an action or as a call of its own.
struct Relay {
    as_action: bool,
}

impl Tool for Relay {
    type Args = PathArgs;
    type Prepared = ();
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("relay", "For a test.").effect(Effect::Read, Tier::T0)
    }

    async fn plan(&self, args: PathArgs, _: &Context) -> Result<Plan<()>> {
        let args = json!({ "path": args.path });
        Ok(if self.as_action { Plan::action("read", args) } else { Plan::forward("read".into(), args) })
    }

    async fn run(&self, (): (), _: &Context) -> Result<String> {
        bail!(Failed, "it only passes calls on")
    }
}

#[tokio::test]
async fn choosing_a_tool_opens_none_of_another_group() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("a.txt"), "a").unwrap();
    for (group, as_action, is_allowed) in [("files", true, true), ("own", true, false), ("own", false, false)] {
        let rack = scratch.builder().with_files().register(group, Relay { as_action }).only(["relay"]).build().unwrap();
        let code = rack.session().call("relay", json!({ "path": "a.txt" })).await.err().map(|error| error.code);
        assert_eq!(code, if is_allowed { None } else { Some(ErrorCode::Denied) }, "{group} {as_action}");
    }
}
