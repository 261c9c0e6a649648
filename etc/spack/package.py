"""A recipe for Spack 1.0 and later. docs/install.md says how to use it."""

import os
from typing import List  # Spack runs on the Python 3.6 of RHEL 8

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import EnvironmentModifications, depends_on, license, variant, version


class ProfileHpc(AutotoolsPackage):  # type: ignore[misc]
    """Shows where a parallel program's time goes, by call path, loop, line and rank."""

    url = f"file://{os.getcwd()}/profile-hpc-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")
    version("0.2.0")

    variant("slurm", default=False, description="Build the plugin, for the site's external Slurm")
    variant("pmix", default=True, description="Reduce large results across nodes")
    variant("papi", default=True, description="Accept PAPI's event names")
    variant("otf2", default=True, description="Export traces for Vampir")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("elfutils")
    depends_on("glib@2.56:")
    depends_on("jansson")
    depends_on("libarchive")
    depends_on("libdeflate")
    depends_on("libiberty")
    depends_on("libmicrohttpd")
    depends_on("xxhash")
    depends_on("zstd")
    depends_on("zydis@4:")

    depends_on("slurm", when="+slurm")
    depends_on("pmix", when="+pmix")
    depends_on("papi", when="+papi")
    depends_on("libpfm4", when="+papi")
    depends_on("otf2@3:", when="+otf2")

    def configure_args(self) -> List[str]:
        return [
            *self.with_or_without("slurm", activation_value="prefix"),
            *self.with_or_without("pmix"),
            *self.with_or_without("papi"),
            *self.with_or_without("otf2"),
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.set("PROFILE_HPC_ROOT", self.prefix)
