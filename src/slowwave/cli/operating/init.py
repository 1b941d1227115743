"""The command that writes an example configuration."""

from importlib.resources import files

from slowwave.cli.options import Common
from slowwave.cli.output import say
from slowwave.runtime.home import Home


def init(*, common: Common = Common()) -> None:
    """Write a commented slowwave.toml into the data directory. One that is there is left as it is."""
    home = Home()
    home.create()
    try:
        home.config.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        created, line = False, f"{home.config} is there already, and was left as it is."
    else:
        home.config.write_bytes(files("slowwave").joinpath("example.toml").read_bytes())
        created, line = True, f"Wrote {home.config}. Edit it, then check it with `slowwave doctor`."
    common.report({"path": str(home.config), "created": created}, lambda _: say(line))
