_modes = []


class TorchFunctionMode:
    def __enter__(self):
        _modes.append(self)

    def __exit__(self, *exception):
        _modes.pop()


def overridable(function):
    def dispatch(*args, **kwargs):
        return _modes[-1].__torch_function__(function, (), args, kwargs) if _modes else function(*args, **kwargs)

    return dispatch
