"""opgold envs"""

import click

from opgold.devices import environments
from opgold.files import cache_folder
from opgold.suite.target import Runtime, parse_version


@click.command()
@click.argument("runtimes", metavar="[NAME[==VERSION]]...", nargs=-1)
@click.option("--clean", is_flag=True, help="Remove them. They are made again when needed.")
def command(runtimes: tuple[str, ...], clean: bool) -> None:
    """List or clean the environments that were made for releases of runtimes.

    They are made with uv on first use, in your cache folder or under OPGOLD_CACHE, and then need no network. One that
    was cut short or altered is made again. Old releases get the pins that they need but do not declare, such as
    numpy<2.

    All projects share them. So of uv's and pip's settings, opgold follows only those for indexes, credentials, the
    network and uv's cache. Overrides, constraints, sources and exclude-newer have no effect.
    """
    wanted = [Runtime.parse(text) for text in runtimes]
    chosen = [each for each in environments.made() if not wanted or any(_is(each, runtime) for runtime in wanted)]
    for each in chosen:
        state = f"Python {each.python}" if each.python else "incomplete"
        if clean:
            state = "removed" if environments.remove(each) else "in use, so kept"
        print(f"{each.distribution + '==' + each.version:<34} {state}")
    print(f"{len(chosen)} in {cache_folder('environments')}")


def _is(environment: environments.Environment, runtime: Runtime) -> bool:
    same_release = runtime.version is None or parse_version(runtime.version) == parse_version(environment.version)
    return runtime.spec.distribution == environment.distribution and same_release
