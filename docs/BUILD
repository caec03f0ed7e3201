exports_files([
    "dialect.md",
    "types.md",
])
