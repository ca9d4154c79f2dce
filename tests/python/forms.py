"""What the tests' Python scripts start with: NumPy, and the forms in which it can save one array."""

import warnings

import numpy as np

warnings.filterwarnings("ignore", "Stored array in format")


def recast(dtype, order="<", reverse=False, align=False):
    """The same fields in this byte order, perhaps in reverse, and perhaps with padding."""
    if dtype.subdtype:
        return np.dtype((recast(dtype.base, order, reverse, align), dtype.shape))
    if dtype.names is None:
        return dtype.newbyteorder(order)
    names = dtype.names[::-1] if reverse else dtype.names
    return np.dtype([(name, recast(dtype[name], order, reverse, align)) for name in names], align=align)


def copy_by_name(target, source):
    if source.dtype.names is None:
        target[...] = source
    for name in source.dtype.names or ():
        copy_by_name(target[name], source[name])


def save_forms(stem, array):
    """Saves the array as `stem.0.npy` to `stem.3.npy`, each time in another form."""
    forms = [
        ({}, "C", None),
        ({"reverse": True, "align": True}, "F", (2, 0)),
        ({"order": ">"}, "F", (3, 0)),
        ({"order": ">", "reverse": True, "align": True}, "C", None),
    ]
    for number, (changes, order, version) in enumerate(forms):
        other = np.zeros(array.shape, recast(array.dtype, **changes), order)
        copy_by_name(other, array)
        # Only version 3 has names outside Latin-1.
        if max(map(ord, str(other.dtype))) > 255:
            version = (3, 0)
        with open(f"{stem}.{number}.npy", "wb") as file:
            np.lib.format.write_array(file, other, version)
