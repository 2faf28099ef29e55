"""`jaxbandit verify`."""


def verify() -> None:
    raise NotImplementedError
