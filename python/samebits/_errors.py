"""The exceptions. The extension module raises `error` for each of C++'s."""

import re


class error(RuntimeError):
    """Whatever samebits refuses. The message names the operator, the values and the remedy."""

    __module__ = "samebits"

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if re.search(r"\w<[\w:]+>\(", str(self)):
            self.__notes__ = [
                "In Python, f<T>(x) is f(x, dtype=T). float is np.float32, and double np.float64."
            ]


# Where Python or NumPy would raise a built-in exception, ours is that one too.


class bad_index(error, IndexError):
    pass


class bad_type(error, TypeError):
    pass


class bad_value(error, ValueError):
    pass
