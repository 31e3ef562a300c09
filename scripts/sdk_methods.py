"""Writes the SDKs' typed methods from the tools' schemas. Usage: sdk_methods.py TOOLRACK [--check]"""

import json
import keyword
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
NOTICE = "Written by scripts/sdk_methods.py from the tools' schemas. Do not edit it."
# Every result has these already.
OWN_KEYS = {"text", "data", "images"}
PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
Schema = dict[str, Any]


@dataclass
class Tool:
    name: str
    description: str
    arguments: Schema
    required: list[str]
    keys: dict[str, list[Schema]]
    """Those of its data, each with the forms that it can have."""
    always_has: set[str]

    @property
    def title(self) -> str:
        return self.name.title().replace("_", "")


def resolved(schema: Any, root: Schema, depth: int = 0) -> Any:
    """With no references. A type that holds itself ends after a few levels."""
    if isinstance(schema, list):
        return [resolved(part, root, depth) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return resolved(root["$defs"][schema["$ref"].split("/")[-1]], root, depth + 1) if depth < 4 else {}
    return {key: resolved(part, root, depth) for key, part in schema.items() if key != "$defs"}


def keys_of(schema: Schema) -> dict[str, list[Schema]]:
    keys = {name: [form] for name, form in schema.get("properties", {}).items()}
    for part in schema.get("anyOf", []) + schema.get("oneOf", []) + schema.get("allOf", []):
        for name, forms in keys_of(part).items():
            keys.setdefault(name, []).extend(forms)
    return keys


def read_tools(binary: str) -> list[Tool]:
    tools = []
    with tempfile.TemporaryDirectory() as home:

        def output_of(*arguments: str) -> Any:
            command = [binary, *arguments, "--json", "--no-workspace"]
            return json.loads(subprocess.run(command, env={"HOME": home}, capture_output=True, check=True).stdout)

        for listed in output_of("tools"):
            data = output_of("call", "get_tool_schema", f"name={listed['name']}")["data"]
            arguments, output = data["input_schema"], data.get("output_schema") or {}
            output = resolved(output, output)
            keys = {name: forms for name, forms in keys_of(output).items() if name not in OWN_KEYS}
            properties, required = arguments.get("properties", {}), arguments.get("required", [])
            tools.append(
                Tool(listed["name"], listed["description"], properties, required, keys, set(output.get("required", [])))
            )
    return tools


def forms_of(schema: Any) -> list[Schema]:
    """Each has one type at most."""
    if not isinstance(schema, dict):
        return [{}]
    if "type" not in schema and (parts := schema.get("anyOf") or schema.get("oneOf")):
        return [form for part in parts for form in forms_of(part)]
    kinds = schema.get("type")
    return [{**schema, "type": kind} for kind in kinds] if isinstance(kinds, list) else [schema]


def union(names: list[str]) -> str:
    return " | ".join(dict.fromkeys(names))


def choices_of(form: Schema) -> list[str]:
    choices = form.get("enum", [form["const"]] if "const" in form else [])
    return [json.dumps(choice) for choice in choices if form.get("type") == "string" and choice is not None]


def python_type(schemas: list[Schema], is_optional: bool = False) -> str:
    names = []
    for form in (form for schema in schemas for form in forms_of(schema)):
        if choices := choices_of(form):
            names.append(f"Literal[{', '.join(choices)}]")
        elif form.get("type") == "array":
            names.append(f"list[{python_type([form.get('items', {})])}]")
        else:
            names.append("Json" if form.get("type") == "object" else PYTHON_TYPES.get(form.get("type", ""), "Any"))
    return "Any" if "Any" in names else union(names + ["None"] * is_optional)


def typescript_type(schemas: list[Schema]) -> str:
    names = []
    for form in (form for schema in schemas for form in forms_of(schema)):
        kind: str = form.get("type", "unknown")
        if choices := choices_of(form):
            names += choices
        elif kind == "array":
            names.append(f"Array<{typescript_type([form.get('items', {})])}>")
        elif kind == "object" and form.get("properties"):
            members = {name: [member] for name, member in form["properties"].items()}
            names.append("{ " + " ".join(typescript_members(members, set(form.get("required", [])))) + " }")
        else:
            names.append({"object": "Record<string, unknown>", "integer": "number"}.get(str(kind), kind))
    return union(names)


def typescript_members(members: dict[str, list[Schema]], required: set[str]) -> list[str]:
    return [f"{name}{'' if name in required else '?'}: {typescript_type(forms)};" for name, forms in members.items()]


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def python_method(tool: Tool, is_async: bool) -> list[str]:
    lines = ["", f"    {'async ' * is_async}def {tool.name}(", "        self,", *["        *,"] * bool(tool.arguments)]
    for name, schema in tool.arguments.items():
        is_optional = name not in tool.required
        lines.append(f"        {python_name(name)}: {python_type([schema], is_optional)}{' = None' * is_optional},")
    description = tool.description.replace("\\", "\\\\").replace('"', "'")
    pairs = ", ".join(f'"{name}": {python_name(name)}' for name in tool.arguments)
    call = f'{"await " * is_async}self._call({tool.title}Result, "{tool.name}", {{{pairs}}})'
    return [*lines, f"    ) -> {tool.title}Result:", f'        """{description}"""', f"        return {call}"]


def python_source(tools: list[Tool]) -> str:
    lines = [
        f'"""{NOTICE}"""',
        "",
        "from typing import Any, Literal, TypeVar",
        "",
        "from ._types import Json, Result",
        "",
    ]
    lines.append('Kind = TypeVar("Kind", bound=Result)')
    for tool in tools:
        lines += ["", "", f"class {tool.title}Result(Result):", f'    """From `{tool.name}`."""', ""]
        for name, forms in tool.keys.items():
            if not keyword.iskeyword(name):
                lines.append(f"    {name}: {python_type(forms, name not in tool.always_has)}")
    for is_async in (False, True):
        lines += ["", "", f"class {'Async' * is_async}Methods:"]
        lines.append(f"    {'async ' * is_async}def _call(self, kind: type[Kind], tool: str, arguments: Json) -> Kind:")
        lines.append("        raise NotImplementedError")
        for tool in tools:
            lines += python_method(tool, is_async)
    return "\n".join(lines) + "\n"


def comment(text: str) -> list[str]:
    return [f"  /** {textwrap.shorten(text, 600).replace('*/', '* /')} */"] if text else []


def typescript_source(tools: list[Tool]) -> str:
    lines = [f"// {NOTICE}", "", 'import type { CallOptions, Result } from "./types.js";']
    methods = []
    for tool in tools:
        lines += ["", f"export type {tool.title}Arguments = {{"]
        for name, schema in tool.arguments.items():
            lines += comment(schema.get("description", ""))
            lines.append("  " + typescript_members({name: [schema]}, set(tool.required))[0])
        lines += ["};", f"export type {tool.title}Data = {{"]
        lines += [*(f"  {member}" for member in typescript_members(tool.keys, tool.always_has)), "};"]

        name = tool.title[0].lower() + tool.title[1:]
        parameters = f"args: {tool.title}Arguments{'' if tool.required else ' = {}'}, options?: CallOptions"
        methods += ["", *comment(tool.description), f"  {name}({parameters}) {{"]
        methods += [f'    return this.call<{tool.title}Data>("{tool.name}", args, options);', "  }"]
    lines += ["", "export abstract class Methods {"]
    lines.append("  abstract call<Data>(tool: string, args?: object, options?: CallOptions): Promise<Result<Data>>;")
    return "\n".join([*lines, *methods, "}"]) + "\n"


def main() -> int:
    tools = read_tools(sys.argv[1])
    sources = {
        PROJECT / "sdk/python/toolrack/_methods.py": python_source(tools),
        PROJECT / "sdk/typescript/src/methods.ts": typescript_source(tools),
    }
    for path, source in sources.items():
        if "--check" not in sys.argv:
            path.write_text(source)
        elif path.read_text() != source:
            print(f"{path.name} is out of date; run scripts/sdk_methods.py on the binary", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
