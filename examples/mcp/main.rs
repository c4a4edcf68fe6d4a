//! Lists the tools of an MCP server and calls one, on a generated client.
//!
//! ```text
//! cargo run --example mcp -- echo '{"message": "hi"}' python server.py
//! ```
//!
//! After a change to the protocols, run
//! `mpst generate protocols/mcp-*.proto --role Client --out examples/mcp/protocols`.

mod protocols;

use std::error::Error;
use std::process::Command;

use mpst::runtime::mcp::Connection;
use mpst::runtime::serde_json::{self, json};
use mpst::runtime::{Json, RoleError};
use protocols::mcp_handshake::client::{
    DoneOrFailedOrToolFailed as Called, End, Endpoint, FailedOrTools, FailedOrWelcome, Start,
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [tool, arguments, program, args @ ..] = args.as_slice() else {
        return Err("usage: mcp TOOL ARGUMENTS COMMAND...".into());
    };
    let arguments = serde_json::from_str(arguments)?;
    let mut command = Command::new(program);
    command.args(args);

    let server = Connection::spawn(command)?
        .progress()
        .on_notification(|method, params| println!("{method} {params}"));
    let client = Endpoint::connect(server).await?;
    println!("{}", client.run(async |s| converse(s, tool, arguments).await).await?);
    Ok(())
}

async fn converse<'s>(
    s: Start<'s>,
    tool: &str,
    arguments: Json,
) -> Result<(Json, End<'s>), RoleError> {
    let me = json!({"name": "example", "version": "1"});
    let s = match s.send_initialize("2025-11-25".into(), json!({}), me).await?.recv().await? {
        FailedOrWelcome::Welcome(_, s) => s.send_initialized().await?,
        FailedOrWelcome::Failed(fault, _) => return Err(fault.message.into()),
    };
    let (listed, s) = match s.send_list_tools(None).await?.recv().await? {
        FailedOrTools::Tools(listed, s) => (listed, s),
        FailedOrTools::Failed(fault, _) => return Err(fault.message.into()),
    };
    println!("tools: {:?}", Vec::from_iter(listed.tools.iter().map(|tool| &tool.name)));
    match s.send_call_tool(tool.into(), Some(arguments)).await?.recv().await? {
        Called::Done(result, s) | Called::ToolFailed(result, s) => {
            Ok((result, s.send_close().await?))
        }
        Called::Failed(fault, _) => Err(fault.message.into()),
    }
}
