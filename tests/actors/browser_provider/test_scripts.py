"""The linker joins ES modules into one script, and refuses what it cannot join faithfully."""

import subprocess

import pytest

from reins.actors.browser_provider.page.scripts import LinkError, link
from tests.support.packages import NODE


def linked(folder, **modules):
    for name, source in modules.items():
        (folder / f"{name}.js").write_text(source + "\n")
    return link(folder / "main.js")


def test_each_module_runs_once_after_its_imports_and_without_its_comments(tmp_path):
    script = linked(
        tmp_path,
        main='// remark\nimport "./first.js";\nimport { add,\n  seen } from "./list.js";\nadd(2);\nconsole.log(seen);',
        first='import { add } from "./list.js";\n/** @type {string} */ (add("//"));',
        list="/**\n * remark\n */\nexport let seen = '';\nexport function add(text) {\n  seen += text;\n}",
    )
    assert "remark" not in script
    assert subprocess.check_output([NODE], input=script, text=True) == "//2\n"


@pytest.mark.parametrize(
    ("main", "other", "problem"),
    [
        ('import "./other.js";\nfunction a() {}', "const a = 1;", "both declare 'a'"),
        ('import "./other.js";', 'import "./main.js";', "circle: main.js -> other.js -> main.js"),
        ('import { a } from "./other.js";', "const a = 1;", "has no export 'a'"),
        ('import { a as b } from "./other.js";', "export const a = 1;", "cannot be renamed"),
        ('import a from "./other.js";', "", "not 'import a from"),
        ('import * as all from "./other.js";', "", r"not 'import \* as"),
        ('import { a } from "package";', "", "not 'import { a }"),
        ('const other = import("./other.js");', "", r"not 'import\("),
        ("export default 1;", "", "not 'export default"),
        ("const a = 1;\nexport { a };", "", "not 'export { a }"),
        ("const { a } = window;", "", "not 'const { a }"),
        ("var a;", "", "not 'var a"),
        ("const text = `\n// no comment\n`;", "", "must end on the line"),
    ],
)
def test_what_cannot_be_linked_is_refused(tmp_path, main, other, problem):
    with pytest.raises(LinkError, match=problem):
        linked(tmp_path, main=main, other=other)
