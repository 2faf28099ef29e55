"""Parameters, checks, errors and files: what every other package uses."""
