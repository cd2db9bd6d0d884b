from skhier._input.validation import as_views, check_values


def check_views(X, view_sizes=None):
    """Both halves of the validation, as a fit applies them."""
    return check_values(as_views(X, view_sizes))
