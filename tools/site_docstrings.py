"""Adjust what Griffe reads from the Python sources, for the site's reference.

mkdocs.yml names this file as an extension of mkdocstrings.
"""

import re
from collections.abc import Iterator
from typing import Any

import griffe

CODE = re.compile(r"(?<!`)`([\w.]+)`(?!`)")


class Reference(griffe.Extension):
    """Give each class its true parameters, and turn the public names in docstrings into links."""

    def on_class_members(self, *, cls: griffe.Class, **_others: Any) -> None:
        """Take the parameters from `__new__`, in a class that has that method."""
        new, init = cls.members.get("__new__"), cls.members.get("__init__")
        if isinstance(new, griffe.Function) and isinstance(init, griffe.Function):
            init.parameters = new.parameters

    def on_package(self, *, pkg: griffe.Module, **_others: Any) -> None:
        """Adjust every object, and show the native classes' members, which have no docstrings."""
        for owner in _objects(pkg):
            _link_names(owner, pkg)
            _spell_out_defaults(owner, pkg)
        for native in pkg["_core"].classes.values():
            for member in native.members.values():
                member.docstring = member.docstring or griffe.Docstring("")


def _objects(owner: griffe.Object) -> Iterator[griffe.Object]:
    yield owner
    for member in owner.members.values():
        if isinstance(member, griffe.Object):
            yield from _objects(member)


def _link_names(owner: griffe.Object, package: griffe.Module) -> None:
    def link(match: re.Match[str]) -> str:
        name = match[1].removeprefix("pixlane.")
        first, _, member = name.partition(".")
        # A parameter, or a function of a public module such as pixlane.ray, may hide the name.
        is_hidden = name in getattr(owner, "parameters", ()) or (
            owner.module.is_public and name in owner.module.functions
        )
        if is_hidden or first not in (package.exports or ()):
            return match[0]
        has_heading = member and package[name].docstring
        return f"[{match[0]}][pixlane.{name if has_heading else first}]"

    if owner.docstring:
        owner.docstring.value = CODE.sub(link, owner.docstring.value)


def _spell_out_defaults(owner: griffe.Object, package: griffe.Module) -> None:
    """Replace a default such as `Decode.max_pixels` by its value."""
    for parameter in getattr(owner, "parameters", ()):
        while isinstance(parameter.default, griffe.ExprAttribute):
            root, _, name = parameter.default.canonical_path.partition(".")
            if root != package.name:
                break
            parameter.default = package[name].value
