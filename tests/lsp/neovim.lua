-- What a person would do in `a.proto`, through Neovim's own commands.

local function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

local function await(what, is_done)
  assert(vim.wait(30000, is_done, 10), "waited in vain for " .. what .. " in:\n" .. text(0))
end

local function steps()
  local main = vim.api.nvim_get_current_buf()
  local function await_findings(what, count)
    await(what, function() return #vim.diagnostic.get(main) == count end)
    return vim.diagnostic.get(main)[1]
  end

  local finding = await_findings("the deadlock", 1)
  assert(finding.message:find("C can wait forever"), finding.message)
  vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
  vim.ui.select = function(actions, _, choose) choose(actions[1], 1) end
  vim.lsp.buf.code_action()
  await_findings("the quick fix", 0)

  vim.cmd([[%s/Go\. \zsX/Y/]])
  finding = await_findings("the unknown loop", 1)
  assert(vim.fn.getline(finding.lnum + 1):sub(finding.col + 1, finding.end_col) == "Y")
  vim.cmd([[%s/Go\. \zsY/X/]])
  await_findings("its repair", 0)

  vim.fn.search([[B → \zsC]])
  vim.lsp.buf.hover()
  await("the local type", function()
    for _, window in ipairs(vim.api.nvim_list_wins()) do
      if text(vim.api.nvim_win_get_buf(window)):find("role C = ") then
        vim.api.nvim_win_close(window, true)
        return true
      end
    end
  end)

  local format = vim.lsp.buf.format or vim.lsp.buf.formatting_sync
  local formatted = vim.fn.system({ "mpst", "fmt", "-" }, text(0))
  assert(text(0) .. "\n" ~= formatted)
  format({ timeout_ms = 30000 }, 30000)
  assert(text(0) .. "\n" == formatted, text(0))

  vim.fn.search("Task")
  vim.lsp.buf.definition()
  await("the definition", function() return vim.fn.expand("%:t") == "types.mpst" end)
  assert(vim.fn.getline("."):sub(vim.fn.col(".")):find("^Task"))
  vim.cmd("s/u64/Nothing/")
  finding = await_findings("the unsaved import", 1)
  assert(finding.lnum == 0 and finding.message:find("in types.mpst"), finding.message)

  local types = vim.api.nvim_get_current_win()
  vim.lsp.buf.document_symbol()
  await("the symbols", function()
    local first = vim.fn.getloclist(types)[1] or vim.fn.getqflist()[1]
    return first and first.text:find("%[Struct%] Task")
  end)
end

local passed, reason = pcall(steps)
io.stderr:write(passed and "all steps passed" or reason, "\n")
vim.cmd(passed and "qall!" or "cquit!")
