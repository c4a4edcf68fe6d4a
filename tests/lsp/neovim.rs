//! A real editor, set up as the manual says.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::command::folder;

#[test]
#[ignore = "needs Neovim"]
fn neovim_works_with_the_documented_set_up() {
    let page = std::fs::read_to_string("docs/editors.md").unwrap();
    let blocks = crate::page::tagged(&page, "lua");
    let [filetypes, new, old] = Vec::from_iter(blocks)[..] else { panic!("three blocks of Lua") };
    let init = format!("{filetypes}if vim.fn.has('nvim-0.11') == 1 then\n{new}else\n{old}end");
    let files = folder(&[
        ("init.lua", &init),
        ("steps.lua", include_str!("neovim.lua")),
        ("my files/types.mpst", "\u{feff}// Types\r\n/* 𝜇 */ message Task { id: u64 }\r\n"),
        ("my files/a.proto", "import \"types.mpst\"\n𝜇X. A → B: { Task: B → C: Go. X, No }\n"),
    ]);
    let built = Path::new(env!("CARGO_BIN_EXE_mpst")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths([built].into_iter().chain(env::split_paths(&path))).unwrap();
    let homes =
        ["CONFIG", "DATA", "STATE", "CACHE"].map(|it| (format!("XDG_{it}_HOME"), files.path()));
    let mut neovim = Command::new("nvim");
    neovim.args([
        "--headless",
        "-n",
        "-u",
        "init.lua",
        "my files/a.proto",
        "-c",
        "luafile steps.lua",
    ]);
    let ran = neovim.env("PATH", path).envs(homes).current_dir(&files).output();
    let ran = ran.expect("`nvim` is installed");
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success() && said.contains("all steps passed"), "{said}");
}
