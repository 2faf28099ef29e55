"""Names that `theory` exports."""

__all__: list[str] = []
