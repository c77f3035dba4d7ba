"""Shows a function's keywords to `help` and to a notebook, which do not look into `Unpack` as an editor does."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., object])


def takes(options: Any) -> Callable[[F], F]:
    """Puts the fields of the TypedDict `options` in place of the signature's last parameter."""

    def spell_out(function: F) -> F:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        for name, annotation in options.__annotations__.items():
            default = inspect.Parameter.empty if name in options.__required_keys__ else None
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            )
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        return function

    return spell_out
