//! `desktop`: one look at the user's desktop, or one action on it.

use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::{Context, Declaration, Effect, Expectation, Plan, Result, SelfTest, Tier, Tool, ocr};

use crate::args::{Action, Args};
use crate::output::DesktopOutput;
use crate::{apps, companion, local};

pub(crate) struct Desktop;

impl Tool for Desktop {
    type Args = Args;
    type Prepared = Args;
    type Output = DesktopOutput;

    fn declaration(&self) -> Declaration {
        let description = "See and use the user's desktop. snapshot gives each control a ref; click, type_text and \
            the others take that, or x and y.";
        crate::base_declaration("desktop", description)
            .at_most(&[Effect::External, Effect::Process], Tier::T4)
            .keywords("screen window mouse keyboard gui computer application")
            .argument_alias("bundle_id", "app")
            .argument_alias("app_bundle_id", "app")
            .argument_alias("start_ref", "ref")
            .argument_alias("start_x", "x")
            .argument_alias("start_y", "y")
            .returns::<DesktopOutput>()
            .self_test(|| SelfTest::new(json!({ "action": "window_list" }), Expectation::Says("windows")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Args>> {
        args.check()?;
        match args.action {
            Action::Screenshot | Action::Snapshot | Action::AxTree | Action::Ocr | Action::WindowList => {
                Ok(Plan::new(args).starts_helper([ocr::PROGRAM], Isolation::ReadOnly))
            }
            Action::LaunchApp if companion::socket(cx).is_none() => plan_local_launch(args, cx).await,
            _ => Ok(Plan::new(args).needs(Effect::External, Tier::T3)),
        }
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<DesktopOutput> {
        perform(args, cx).await
    }
}

async fn plan_local_launch(args: Args, cx: &Context) -> Result<Plan<Args>> {
    let app = args.app.as_deref().unwrap_or_default();
    let installed = apps::find(app, cx).await?;
    let is_installed = installed.is_some();
    let program = installed.map_or(app.into(), |installed| installed.program);
    // With no display, nothing will be launched.
    let has_display = std::env::var_os("DISPLAY").is_some();

    let plan = Plan::new(args).needs(Effect::Process, Tier::T3).starts_helper([program], Isolation::Unconfined);
    if has_display && !is_installed {
        return Ok(plan.destructive("that is no installed application, and it would run with no sandbox"));
    }
    Ok(plan)
}

/// Does an action through the companion app if there is one, and otherwise on the X11 display.
pub(crate) async fn perform(args: Args, cx: &Context) -> Result<DesktopOutput> {
    match companion::socket(cx) {
        Some(socket) => companion::perform(&socket, args, cx).await,
        None => local::perform(args, cx).await,
    }
}
