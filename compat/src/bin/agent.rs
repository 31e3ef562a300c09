//! An agent that can read the current folder, on the model that the user's settings name.

use toolrack::{Agent, Event, Result, Toolrack};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let rack = Toolrack::builder().with_files().with_agents().user_settings().build()?;
    let mut agent = Agent::new(rack.session())?.instructions("Answer in one sentence.").on_event(|event| {
        if let Event::Call(tool, arguments) = event {
            eprintln!("{tool} {arguments}");
        }
    });
    let report = agent.run(&std::env::args().nth(1).unwrap_or_default()).await;
    println!("{:?}: {}", report.status, report.output_text());
    Ok(())
}
