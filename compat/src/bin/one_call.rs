//! Makes one call through the library, under the user's settings.

use toolrack::{Effect, Result, Toolrack, envelope};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [tool, arguments] = [1, 2].map(|place| std::env::args().nth(place).unwrap_or_default());
    let rack = Toolrack::builder().allow(Effect::Write).with_files().with_agents().user_settings().build()?;
    println!("{}", envelope(&rack.session().call(&tool, arguments.into()).await));
    Ok(())
}
