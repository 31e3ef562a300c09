"""The keys of each tool's `data`, which programs rely on. conftest checks every result against its tool's schema."""

import json

import jsonschema
from conftest import output_schema

# Add a key here when a tool gains one. Remove one only together with an upgrade step in CHANGELOG.md.
KEYS = """
read: path content start_line end_line total_lines truncated next_line encoding sha256 format width height
read: entries total next_offset
write: path sha256 bytes created change_id
edit: path sha256 diff change_id
apply_patch: files change_id
glob: files total truncated next_offset
grep: matches files count counts truncated next_offset
list_files: entries total truncated next_offset
file_ops: path files change_id
atomic_ops: files count change_id references
undo: files restored removed undone undone_changes not_covered change_id
changes: changes diff truncated
code: items server truncated files change_id
bash: exit_code stdout stderr truncated timed_out running job_id output_path sandbox task_id status agent
bash: change_id summary output_kind output_schema output error tokens
powershell: exit_code stdout stderr truncated timed_out running job_id output_path sandbox task_id status agent
powershell: change_id summary output_kind output_schema output error tokens
run_process: exit_code stdout stderr truncated timed_out running job_id output_path sandbox task_id status agent
run_process: change_id summary output_kind output_schema output error tokens
code_exec: exit_code stdout stderr truncated timed_out running job_id output_path sandbox task_id status agent
code_exec: change_id summary output_kind output_schema output error tokens
job: exit_code stdout stderr truncated timed_out running job_id output_path sandbox jobs change_id reached
git_status: output branch operation
git_diff: output
execute: value logs calls
web_fetch: status url content_type title content truncated output_path path change_id
web_search: results provider
youtube: video_id title channel description duration_seconds language languages automatic transcript truncated
youtube: output_path
memory_save: id action
memory_search: results mode unembedded
memory_get: id kind project thread key title type tags content pinned forgotten created updated scope
memory_context: context
memory_timeline: entries thread
memory_pin: id pinned
memory_forget: id forgotten erased
memory_browse: id kind project thread key title type tags content pinned forgotten created updated scope total
memory_browse: next_offset entries types threads
browser: events started stopped tabs tab_id title url status snapshot truncated next_offset path value messages
browser: requests changes
desktop: available path width height snapshot text lines windows message
snapshot_capture: region available ax_tree vision image message
vision: text provider
image_generate: width height provider path
speech_generate: format seconds provider path
pdf_generate: pages warnings path
message: channel message_id message_ids
message_react: channel message_id message_ids
telegram_send_file: channel message_id message_ids
telegram_send_photo: channel message_id message_ids
telegram_send_voice: channel message_id message_ids
contacts_send: channel message_id message_ids
todo_update: entry open_count done_count open
skill_search: skills skipped
skill_load: name root instructions resources
skill_resource: path content
context_explain: scopes
plugin_install: name path config_entry
mcp_read_resource: resources content mime_type
mcp_get_prompt: prompts description messages
spawn: task_id status agent summary output_kind output_schema output error tokens
task_status: task_id status agent summary output_kind output_schema output error tokens
task_wait: task_id status agent summary output_kind output_schema output error tokens
send_message: task_id status agent summary output_kind output_schema output error tokens
task_cancel: task_id status agent summary output_kind output_schema output error tokens
acp_spawn: task_id status agent summary output_kind output_schema output error tokens
plan_create: plan
ask_user: answers
canvas_show: path url
list_tools: tools
get_tool_schema: name description input_schema output_schema off
"""
# Its data is that of the tool which it calls.
FORWARDING = {"call_tool"}


def keys_in(schema):
    variants = [variant for kind in ("anyOf", "oneOf", "allOf") for variant in schema.get(kind, [])]
    return set(schema.get("properties", {})).union(*map(keys_in, variants))


def test_every_tool_has_an_output_schema_with_its_keys(rack):
    pinned = {}
    for line in KEYS.strip().splitlines():
        tool, _, keys = line.partition(":")
        pinned.setdefault(tool, set()).update(keys.split())

    tools = {tool["name"] for tool in json.loads(rack.cli("tools", "--json").stdout)} - FORWARDING
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(output_schema(tool))
    assert {tool: keys_in(output_schema(tool)) for tool in tools} == pinned


def test_a_model_is_shown_the_schema(rack):
    assert '"change_id"' in rack.text("get_tool_schema", name="edit").splitlines()[-1]
