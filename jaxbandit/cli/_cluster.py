"""`jaxbandit cluster`."""


def cluster() -> None:
    raise NotImplementedError
