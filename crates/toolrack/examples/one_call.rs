//! Makes one call through the library, under the user's settings.
//!
//! ```sh
//! cargo run --example one_call -- grep '{"pattern": "TODO"}'
//! ```

use toolrack::{Effect, Result, Toolrack, envelope};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut words = std::env::args().skip(1);
    let tool = words.next().unwrap_or_default();
    let arguments = words.next().unwrap_or_default();

    let toolrack = Toolrack::builder().allow(Effect::Write).with_files().with_agents().user_settings().build()?;

    // Arguments may be given as a string that holds JSON, as many models send them.
    let result = toolrack.session().call(&tool, arguments.into()).await;
    println!("{}", envelope(&result));
    Ok(())
}
