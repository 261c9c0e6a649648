# rpmbuild -tb profile-hpc-VERSION.tar.gz [--without slurm]
%bcond_without slurm
# A plugin loads only into the Slurm release that it was built for.
%global slurm_release %(rpm -q --qf '%%{VERSION}' slurm-devel | grep -oE '^[0-9]+[.][0-9]+' || echo 0)
# The collector's libraries are of no use to other packages.
%global __provides_exclude_from ^%{_libdir}/%{name}/

Name:           profile-hpc
Version:        0.2.0
Release:        1%{?dist}
Summary:        Profiler for parallel programs
License:        BSD-3-Clause
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64 ppc64le

BuildRequires:  gcc make binutils-devel libpfm-devel zydis-devel
BuildRequires:  pkgconfig(glib-2.0) pkgconfig(jansson) pkgconfig(libarchive) pkgconfig(libdeflate)
BuildRequires:  pkgconfig(libdw) pkgconfig(libelf) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libxxhash) pkgconfig(libzstd) pkgconfig(papi) pkgconfig(pmix)
# The collector loads it with dlopen, which rpm cannot see.

%description
Shows where an unmodified program's time goes, by call path, loop and source
line, on every rank and thread.

%if %{with slurm}
%package slurm-plugin
Summary:        Slurm plugin of profile-hpc
License:        BSD-3-Clause AND GPL-2.0-or-later
BuildRequires:  slurm-devel
Requires:       %{name} = %{version}-%{release}
Requires:       slurm >= %{slurm_release}, slurm < %{slurm_release}.999

%description slurm-plugin
Gives srun, sbatch and salloc the option --profile-hpc, once the line in
%{_datadir}/%{name}/plugstack.conf is added to Slurm's plugstack.conf.
%endif

%prep
%setup -q

%build
%configure --with-slurm=%{?with_slurm:%{_prefix}}%{!?with_slurm:no}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
rm -r %{buildroot}%{_datadir}/modulefiles

%files
%license LICENSE
%doc README.md docs
%{_bindir}/%{name}
%{_libexecdir}/%{name}
%{_libdir}/%{name}
%{_includedir}/*
%{_datadir}/bash-completion/completions/%{name}
%{_mandir}/man[15]/*

%if %{with slurm}
%files slurm-plugin
%{_prefix}/lib/slurm/%{name}.so
%{_datadir}/%{name}
%{_mandir}/man8/*
%endif
