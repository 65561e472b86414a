"""Read files, or derive layers, into validated tables. Nothing here knows about a database.

`__init__.pyi` lists all that `kg` may import. Each name is loaded on first use, so `kgrank --help` stays quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
