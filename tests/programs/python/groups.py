def case_group_is_split():
    try:
        raise ExceptionGroup("both", [KeyError("handled"), ValueError("left")])
    except* KeyError:
        pass


def case_group_is_handled():
    try:
        raise ExceptionGroup("both", [KeyError("a"), ValueError("b")])
    except* (KeyError, ValueError):
        pass
    return "handled"


def case_group_handler_fails():
    try:
        raise ExceptionGroup("one", [KeyError("a")])
    except* KeyError:
        raise OSError("new")
