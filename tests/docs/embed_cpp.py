"""usage: embed_cpp.py TEMPLATE OUTPUT

Replaces each `EXAMPLE(page);` of the template with that page's next C++ block, whose includes go to
the top. Of `main`, only the body stays. A block that is left over becomes a test that fails.
"""

import re
import sys
from pathlib import Path

from blocks import blocks

INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
MAIN = re.compile(r"^int main\(\) \{(.*)^\}", re.MULTILINE | re.DOTALL)


def embed(template):
    left = blocks("cpp")
    includes = [line for block in left for line in INCLUDE.findall(block.text)]

    def place(match):
        block = next((block for block in left if block.page.stem == match[1]), None)
        if not block:
            return f'#error "{match[1]}.md has no C++ block for this test"'
        left.remove(block)
        after = template.count("\n", 0, match.end()) + 2
        code = MAIN.sub(r"\1", INCLUDE.sub("", block.text))
        return f'#line {block.line} "{block.page}"\n{code}#line {after} "{sys.argv[1]}"'

    body = re.sub(r"^ *EXAMPLE\((.+)\);$", place, template, flags=re.MULTILINE)
    failures = [
        f'TEST_F(Docs, Untested{number}) {{ FAIL() << "{block} needs a test in this file"; }}'
        for number, block in enumerate(left)
    ]
    return "\n".join([*includes, f'#line 1 "{sys.argv[1]}"', body, *failures, ""])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(embed(Path(sys.argv[1]).read_text()))
