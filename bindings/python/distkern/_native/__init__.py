"""The C ABI: loading it, and turning Python's values into its arguments and back."""
