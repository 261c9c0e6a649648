"""A Spack recipe. docs/install.md says how to use it."""

from spack.package import (
    AutotoolsPackage,
    EnvironmentModifications,
    depends_on,
    variant,
    version,
)

OPTIONAL_PARTS = ("slurm", "pmix", "papi", "otf2")


class ProfileHpc(AutotoolsPackage):  # type: ignore[misc]
    """Shows where a parallel program's time goes, by call path, loop, line and rank."""

    has_code = False  # there is no download: `spack dev-build` builds the tree that it is run in
    version("0.1.0")

    variant("slurm", default=False, description="Build the plugin, for the site's external Slurm")
    variant("pmix", default=True, description="Reduce large results across nodes")
    variant("papi", default=True, description="Accept PAPI's event names")
    variant("otf2", default=True, description="Export traces for Vampir")

    for tool in "c autoconf automake libtool pkgconfig".split():
        depends_on(tool, type="build")
    for library in "elfutils glib jansson libarchive libdeflate libiberty libmicrohttpd".split():
        depends_on(library)
    for library in "libunwind xxhash zstd zydis@4:".split():
        depends_on(library)
    for part in OPTIONAL_PARTS:
        depends_on(part, when=f"+{part}")
    depends_on("otf2@3:", when="+otf2")
    depends_on("libpfm4", when="+papi")

    def configure_args(self) -> list[str]:
        return [word for part in OPTIONAL_PARTS for word in self.with_or_without(part)]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.set("PROFILE_HPC_ROOT", self.prefix)
