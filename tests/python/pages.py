"""The examples in the docs."""

import contextlib
import io
import re


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def run_python_examples(page):
    """Each must print what follows it. Gives their number."""
    names = {}
    examples = list(zip(blocks(page, "python"), blocks(page, "output"), strict=True))
    for code, expected in examples:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        assert printed.getvalue() == expected
    return len(examples)
