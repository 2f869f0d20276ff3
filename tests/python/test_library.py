"""The shared library that the package has loaded, as any program in C would meet it."""

from conftest import run_python


def test_every_function_takes_null():
    script = r"""
import ctypes, re, texc
library = ctypes.CDLL(texc._native.__file__)
header = open("api/texc.h").read()
types = {"double": ctypes.c_double, "bool": ctypes.c_bool, "void": None}
for name in open("api/exports.txt").read().split():
    result, star = re.search(rf"(\w+) (\*?){name}\(", header).groups()
    function = getattr(library, name)
    function.restype = ctypes.c_void_p if star else types.get(result, ctypes.c_int)
    if function(*[None] * 8) not in (None, 0, -1):
        print(name)
"""
    assert run_python(script).split() == [
        "texc_error_message",
        "texc_error_place",
        "texc_memory_limit",
        "texc_options_new",
        "texc_program_error",
        "texc_program_new",
        "texc_version",
    ]
