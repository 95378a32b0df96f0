"""The business: its types, and a pure decision for each command. Nothing here does any I/O."""
