//! The example's tools work, and are gated like built-in ones.

use toolrack::{ErrorCode, json};

use crate::{Project, Site};

#[tokio::test]
async fn a_tool_reads_the_file_of_its_settings_under_either_name() {
    let project = Project::with_settings("[release]\nchangelog = 'NEWS.md'");
    project.put("NEWS.md", "\u{feff}## 1.2.0\r\n\r\n- Faster\r\n\r\n## 1.1.0\r\n- First\r\n");
    let session = project.closed().build().unwrap().session();

    let notes = session.call("release_notes", json!({ "version": "1.2.0" })).await.unwrap();
    assert_eq!(notes.data, json!({ "lines": ["- Faster"] }));
    assert_eq!(session.call("changelog", json!({ "tag": "1.1.0" })).await.unwrap().text, "- First");

    let described = session.call("get_tool_schema", json!({ "name": "changelog" })).await.unwrap();
    assert_eq!(described.data["output_schema"]["properties"]["lines"]["type"], "array");
}

#[test]
fn a_misspelt_key_stops_the_start() {
    let error = Project::with_settings("[release]\nchange_log = 'NEWS.md'").closed().build().err().unwrap();
    assert!(error.message.contains("change_log"), "{error}");
}

#[tokio::test]
async fn a_rule_about_reading_binds_the_tool() {
    let project = Project::with_settings("[security]\ndeny = ['read(CHANGELOG.md)']");
    project.put("CHANGELOG.md", "## 1\n");
    let refused = project.open().build().unwrap().session().call("release_notes", json!({ "version": "1" })).await;
    assert_eq!(refused.unwrap_err().code, ErrorCode::Denied);
}

#[tokio::test]
async fn a_command_needs_its_effect_and_runs_confined() {
    let project = Project::with_settings("");
    project.put("a.txt", "1\n2\n3\n");
    project.put(".env", "KEY=made-up\n");
    let refused = project.closed().build().unwrap().session().call("count_lines", json!({ "path": "a.txt" })).await;
    assert_eq!(refused.unwrap_err().code, ErrorCode::Denied);

    let session = project.open().build().unwrap().session();
    assert_eq!(session.call("count_lines", json!({ "path": "a.txt" })).await.unwrap().text, "3 a.txt");
    let hidden = session.call("count_lines", json!({ "path": ".env" })).await.unwrap_err();
    assert!(hidden.message.contains(".env"), "{hidden}");
}

#[tokio::test]
async fn a_fetch_reaches_loopback_only_if_the_settings_allow_it() {
    let site = Site::start();
    let args = json!({ "url": site.url() });
    let refused =
        Project::with_settings("").open().build().unwrap().session().call("published_version", args.clone()).await;
    assert_eq!((refused.unwrap_err().code, site.connections()), (ErrorCode::Denied, 0));

    let project = Project::with_settings(&format!("[network]\nallow_private = ['{}']", site.address));
    let fetched = project.open().build().unwrap().session().call("published_version", args).await;
    assert_eq!(fetched.unwrap().text, "1.2.0");
}

#[tokio::test]
async fn the_middleware_adds_a_note_to_an_edit() {
    let project = Project::with_settings("");
    project.put("a.txt", "old\n");
    project.put("CHANGELOG.md", "old\n");
    let session = project.open().build().unwrap().session();
    let edit = |path| session.call("edit", json!({ "path": path, "old_text": "old", "new_text": "new" }));

    let text = edit("a.txt").await.unwrap().text;
    assert!(text.ends_with("\n[mention this change in CHANGELOG.md]"), "{text}");
    assert!(!edit("CHANGELOG.md").await.unwrap().text.contains("mention"));
}
