"""Which folder may depend on which. docs/architecture.md draws it."""

# Each folder with those that it may use, directly or through them. Lower folders come first.
_ARROWS = {
    "runtime": [],
    "compiler/support": ["runtime"],
    "compiler/ir": ["compiler/support"],
    "compiler/composites": ["compiler/ir"],
    "compiler/reference": ["compiler/ir"],
    "compiler/target": ["compiler/ir"],
    "compiler/ad": ["compiler/composites"],
    "compiler/callees": ["compiler/ad", "compiler/reference", "compiler/target"],
    "compiler/passes": ["compiler/composites", "compiler/reference", "compiler/target"],
    "compiler/sparse": ["compiler/ad", "compiler/passes"],
    "compiler/loop_ir": ["compiler/composites", "compiler/target"],
    "compiler/codegen": ["compiler/loop_ir"],
    "compiler/aot": ["compiler/codegen"],
    "compiler/driver": ["compiler/aot", "compiler/passes"],
    "frontends": ["compiler/ad", "compiler/callees", "compiler/driver", "compiler/sparse"],
    "tools": ["frontends"],
    "package": ["tools"],
    "tests": ["package"],
}

# buildifier: disable=unnamed-macro
def layer_groups():
    """Declares `NAME_users` for each folder: itself, and the folders whose arrows lead to it."""
    for folder in _ARROWS:
        native.package_group(
            name = _group(folder),
            includes = [":" + _group(user) for user, used in _ARROWS.items() if folder in used],
            packages = ["//%s/..." % folder],
        )

def _group(folder):
    return folder.rpartition("/")[2] + "_users"
