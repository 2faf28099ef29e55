"""`jaxbandit select`."""


def select() -> None:
    raise NotImplementedError
