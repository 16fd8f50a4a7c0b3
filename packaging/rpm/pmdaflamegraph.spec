%global agentdir %{_libexecdir}/pcp/pmdas/flamegraph
%global pcpvardir %{_localstatedir}/lib/pcp
%global agentlinks %{pcpvardir}/pmdas/flamegraph
%global pmcdconf %{_sysconfdir}/pcp/pmcd/pmcd.conf
%global policy %{_datadir}/selinux/packages/targeted/%{name}.pp

Name:           pmdaflamegraph
Version:        0.2.0
Release:        1%{?dist}
Summary:        Performance Co-Pilot agent that profiles processes as flame graphs
License:        GPL-2.0-or-later
URL:            https://pmdaflamegraph.invalid/
Source0:        %{url}%{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

# On RHEL, some of these are in CodeReady Builder and EPEL.
BuildRequires:  binutils-devel
BuildRequires:  checkpolicy
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pcp >= 6
BuildRequires:  pcp-libs-devel
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libdebuginfod)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libisal)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(nettle)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  policycoreutils
BuildRequires:  protobuf-c-compiler
BuildRequires:  systemd-rpm-macros
%ifarch x86_64
BuildRequires:  zydis-devel
%endif

Requires:       pcp >= 6
Requires:       util-linux
Requires:       (%{name}-selinux = %{version}-%{release} if selinux-policy-targeted)
Requires(pre):  shadow-utils
# These two are loaded when they are needed.
Recommends:     elfutils-debuginfod-client
Recommends:     libmicrohttpd

%description
Store a process id in a metric, and this agent samples that process with perf
events. Its stacks arrive as event metrics, which PCP archives, and a flame
graph lands in a directory or an S3 bucket.

The process may be stripped, lack frame pointers, sit in a container, and run
Java, Python, JavaScript or another language with a runtime of its own.

%package selinux
Summary:        SELinux policy for the flame graph agent of Performance Co-Pilot
BuildArch:      noarch
Requires:       pcp-selinux
Requires(post): pcp-selinux
Requires(post): policycoreutils
Requires(postun): policycoreutils

%description selinux
Moves the agent out of the domain of PCP's collector daemon, in which it can
neither read the frames of languages nor serve ordinary users.

%prep
%autosetup

%build
%set_build_flags
%make_build all selinux

%install
%make_install
find %{buildroot} -type l -lname '/*' | while read -r link; do
    ln -sfnr "%{buildroot}$(readlink "$link")" "$link"
done
install -D -m 644 build/selinux/%{name}.pp %{buildroot}%{policy}
install -D -m 644 packaging/rpm/%{name}.sysusers %{buildroot}%{_sysusersdir}/%{name}.conf

# The other tests need root, a browser and the network.
%check
build/bin/pmflamegraph fold --help

%pre
getent passwd flamegraph >/dev/null ||
    useradd --system --user-group --no-create-home --home-dir / --shell /sbin/nologin \
        --comment "PCP flamegraph agent" flamegraph

# pmcd's start script installs each agent that has this mark. An upgrade leaves alone one that has
# been taken out with ./Remove.
%post
if [ "$1" -eq 1 ] || grep -qs '^flamegraph[[:space:]]' %{pmcdconf}; then
    touch %{agentlinks}/.NeedInstall
fi

# By now the agent has its label. Where pmcd is running, do what its next start would.
%posttrans
if [ -e %{agentlinks}/.NeedInstall ] && pminfo -h local: -f pmcd.version >/dev/null 2>&1; then
    (cd %{agentlinks} && ./Install </dev/null && find . -name .NeedInstall -delete) || :
fi

%preun
if [ "$1" -eq 0 ]; then
    if grep -qs '^flamegraph[[:space:]]' %{pmcdconf}; then
        (cd %{agentlinks} && ./Remove </dev/null) || :
    fi
    find %{agentlinks}/ -maxdepth 1 -type f \( -name '.Need*' -o -name 'help.*' \) -delete
fi

%post selinux
semodule --noreload --store targeted --priority 200 --install %{policy} || :
if selinuxenabled; then load_policy || :; fi

%posttrans selinux
if selinuxenabled; then restorecon -iR %{agentdir} || :; fi

%postun selinux
if [ "$1" -eq 0 ]; then
    semodule --store targeted --priority 200 --remove %{name} || :
fi

%files
%license COPYING
%doc CHANGELOG.md README.md docs
%{_bindir}/pmflamegraph
%{_libexecdir}/pcp/bin/*
%{agentdir}
%{agentlinks}
%{pcpvardir}/config/derived/flamegraph.conf
%{pcpvardir}/config/pmieconf/flamegraph
%{pcpvardir}/config/pmlogconf/flamegraph
%dir %{_sysconfdir}/pcp/flamegraph
%dir %{_sysconfdir}/pcp/pmieconf/flamegraph
%dir %{_sysconfdir}/pcp/pmlogconf/flamegraph
%config(noreplace) %{_sysconfdir}/pcp/flamegraph/flamegraph.conf
%config(noreplace) %{_sysconfdir}/pcp/derived/flamegraph.conf
%config(noreplace) %{_sysconfdir}/pcp/pmieconf/flamegraph/*
%config(noreplace) %{_sysconfdir}/pcp/pmlogconf/flamegraph/*
%{_sysusersdir}/%{name}.conf
%{_datadir}/bash-completion/completions/pmflamegraph
%{_datadir}/pcp/demos/flamegraph
%{_mandir}/man1/*flamegraph*.1*

%files selinux
%doc docs/installing.md
%license COPYING
%{policy}

%changelog
* Thu Dec 31 2026 pmdaflamegraph maintainers <maintainers@pmdaflamegraph.invalid> - 0.2.0-1
- Locks, wakers, disks, memory and dumps; more languages; Kubernetes and Grafana.
- Read CHANGELOG.md before you upgrade.
* Fri Dec 25 2026 pmdaflamegraph maintainers <maintainers@pmdaflamegraph.invalid> - 0.1.0-1
- First release.
