"""The console's routes, one module for each screen and one for the forms that open from it."""
