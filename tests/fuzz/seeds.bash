# seed_TARGET makes that target's folders in seeds/TARGET. They are small, and the same each time.
# shellcheck shell=bash

# seed_file TARGET/NAME/FILE: from the standard input.
seed_file() {
    install -D -m 644 /dev/stdin "seeds/$1"
}

# seed_from TARGET/NAME RESULT FILE...
seed_from() {
    mkdir -p "seeds/$1"
    (cd "$2" && cp -r --parents "${@:3}" "$OLDPWD/seeds/$1")
}

# Finished results in results/. tests/slow/fuzz.bats adds those of real runs beforehand.
make_results() {
    mkdir -p results
    generate --nodes 2 --ranks 2 --threads 2 --contexts 60 --samples 30 --metrics 3 --trace --cyclic results/traced
    generate --nodes 1 --ranks 1 --threads 1 --contexts 30 --samples 20 results/serial
    for result in results/*/; do profile-hpc finish "$result" 2>/dev/null; done
}

seed_settings() {
    printf %s 'CYCLES@f100, cache_misses @ 2e5,trace,no-sources,delay=1.5 s,out=~/a\,b' | seed_file settings/events/spec
    printf %s 'perf::TASK-CLOCK:u=1@f10,MEMLEAK@64K,reduce=here,source-map=/a=/b,exclude=c[p]*' | seed_file settings/lists/spec
    printf '%s\n' -te REALTIME@500,PAPI_TOT_CYC --local-size=2G -o d -- app | seed_file settings/options/options
    # shellcheck disable=SC2016
    printf '%b' '\xef\xbb\xbf# note\r\nevents = "CPUTIME@f10", io ; two\r\nTrace\xc2\xa0: on\n' \
        'out-dir = /${PWD}/$PWD'" 'a b'\nexclude cp, 's h'\nduration=2m\n" | seed_file settings/file/profile-hpc.conf
}

seed_blocks() {
    seed_file blocks/sealed/raw <results/serial/nodes/n1.phpc
    # Without its seal, and with a commit after it, a file is a log. The target mends the checksum.
    { head -c -16 results/serial/nodes/n1.phpc && printf '0000CMIT\0\0\0'; } | seed_file blocks/log/raw
}

seed_nodes() {
    for result in results/*/; do
        seed_from "nodes/$(basename "$result")" "$result" nodes structure.phpc
    done
}

seed_database() {
    for result in results/*/; do
        seed_from "database/$(basename "$result")" "$result" .
        rm -rf "seeds/database/$(basename "$result")"/{run,binaries,index.html,summary.txt,structure.phpc}
    done
    seed_file database/traced/roofline.json <<<'{"threads": 2, "processor": "p", "note": "n", "roofs": [
        {"name": "scalar peak", "flop_per_second": 1e9}, {"name": "L1", "bytes_per_second": 1e10, "data_bytes": 64}],
        "loops": [{"binary": "", "address": "0x0", "flop": 8, "vector_flop": 8, "bytes": 64, "iterations": 4, "entries": 2}]}'
}

seed_zip() {
    mkdir -p tree/r/nodes
    seq 50 | tee tree/r/{manifest.json,nodes/a.phpc} >tree/r/nodes/b
    find tree -exec touch -d 2020-01-01 {} +
    local way files=(r/ r/manifest.json r/nodes/a.phpc r/nodes/b)
    for way in -0 -9 -fz -fd; do
        mkdir -p "seeds/zip/$way"
        env -C tree zip -q -X "$way" "../seeds/zip/$way/result.zip" "${files[@]}"
    done
}

# seed_library NAME SOURCE COMPILER [FLAG]...
seed_library() {
    mkdir -p "seeds/binary/$1"
    "${@:3}" -O2 -g -shared -fPIC -nostdlib -Wl,-z,max-page-size=4096,-z,noseparate-code \
        "-ffile-prefix-map=$PWD=." "-ffile-prefix-map=$SOURCE=." \
        -o "seeds/binary/$1/binary" "$SOURCE/tests/struct/programs/$2"
}

seed_binary() {
    require clang ld.lld gfortran
    for machine in x86_64 aarch64 powerpc64le; do
        seed_library "$machine-control" control.c clang "--target=$machine-linux-gnu" -fuse-ld=lld
        seed_library "$machine-kernels" kernels.c clang "--target=$machine-linux-gnu" -fuse-ld=lld
    done
    seed_library compressed control.c gcc -gz
    seed_library stripped control.c gcc -s
    seed_library solver solver.cc g++ -fopenmp
    seed_library heat heat.f90 gfortran -fopenmp
}

seed_structure() {
    seed_from structure/sampled results/serial structure.phpc
    seed_library whole kernels.c gcc
    mkdir -p seeds/structure/whole
    profile-hpc struct seeds/binary/whole/binary -o seeds/structure/whole/structure.phpc >/dev/null
}

# Every instruction ran, and every jump to an address was taken.
seed_callgrind() {
    seed_library counted kernels.c gcc
    seed_file callgrind/kernels/library <seeds/binary/counted/binary
    objdump -d --no-show-raw-insn seeds/binary/counted/binary | awk -F '[:[:blank:]]+' '
        BEGIN { print "ob=case/library" }
        /^ +[0-9a-f]+:/ { print "0x" $2, 10 }
        /^ .* <.*\+0x/ { print "jcnd=9/10 0x" $4 "\n0x" $2 }' | seed_file callgrind/kernels/counts
}

seed_import() {
    for name in traced serial; do
        profile-hpc export "results/$name" --format hpctoolkit -o "$name"
        seed_from "import/$name" "$name" meta.db profile.db trace.db
    done
    cp -r serial/src seeds/import/serial
}

# seed_request NAME METHOD PATH [HEADER]...: the body comes from the standard input.
seed_request() {
    { printf '%s\r\n' "$2 /$3 HTTP/1.1" "Host: 127.0.0.1" "${@:4}" "" && cat; } | seed_file "server/$1/request"
}

seed_server() {
    local token query size count=0
    token=$(printf %032d 0)
    mkdir -p served
    cp -r results served/
    seed_request page GET "$token/" "Accept-Encoding: deflate" </dev/null
    seed_request ticket GET "${token//0/1}/" </dev/null
    seed_request catalogue GET "$token/answer" </dev/null
    for query in about summary 'top-down&under=1&reveal=5&depth=3&search=m%61in' \
        'bottom-up&under=3&sort=exclusive&limit=5' 'flat&under=3&ranks=0-1,3&threads=0&threshold=1%25' \
        'timeline&from=0.01&to=0.05s&width=64&depth=2' 'spread&tree=flat&at=3,4&over=threads' \
        'spread&at=0,7&metric=CPUTIME' 'source&file=unit0.cc' 'ranks&limit=2' 'loops&to=0.05'; do
        seed_request "answer-$((count++))" GET "$token/answer?result=results/traced&view=$query" </dev/null
    done
    (cd results/serial && zip -q -X -0 ../../upload.zip manifest.json database.phpc)
    size=$(stat -c %s upload.zip)
    seed_request upload PUT "$token/upload?name=new.zip" "Content-Length: $size" <upload.zip
}

# Five bytes for each word of the arena that arena.c invents, and some to spare.
seed_arena() {
    head -c 16000 /dev/zero | seed_file arena/whole/scribbles
}

# seed_launch NAME VARIABLE...
seed_launch() {
    printf '%s\n' "${@:2}" HOME=/home/u | seed_file "slurm/$1/environment"
    printf '%s\n' '13|12|PENDING|1|1|(null)|debug|(null)|/a' '12|12|RUNNING|2|8|lab|debug|normal|/a|b' |
        seed_file "slurm/$1/listing"
    printf '12\t1-02:00:00\t5:00\tcpu=8,mem=4G,node=2,gres/gpu=4\ta|b\tr\t*\tN/A\tgres/gpu:a100:4\tN/A\tN/A\n' |
        seed_file "slurm/$1/resources"
    printf '%s\n' '00:30:00|||||mem=9G|||cpu=2,gres/gpu=1||' 'Name=a MinNodes=2 EndTime=2100-01-01T00:00:00' |
        seed_file "slurm/$1/records"
}

seed_slurm() {
    seed_launch srun SLURM_{JOB_ID=12,STEP_ID=0,PROCID=4,NTASKS=7,LOCALID=0,NODEID=2,JOB_NAME=a} SLURMD_NODENAME=n3 \
        'SLURM_STEP_TASKS_PER_NODE=2(x2),3' SLURM_{ARRAY_JOB_ID=12,ARRAY_TASK_ID=1,MEM_PER_CPU=500,CPUS_ON_NODE=4}
    seed_launch mpirun OMPI_COMM_WORLD_{SIZE=4,RANK=1,LOCAL_RANK=1,LOCAL_SIZE=2} PMIX_NAMESPACE=a@1 OMPI_NUM_APP_CTX=2
    seed_launch flux FLUX_JOB_{ID=ƒ2,ID_PATH=/ƒ1/ƒ2,SIZE=4,NNODES=2} FLUX_TASK_RANK=3
    seed_launch mpiexec MPI_LOCALNRANKS=2 MPI_LOCALRANKID=1 PMI_RANK=1 PMI_SIZE=4
}

# seed_frames NAME [FILE]...: of a library, with these files added.
seed_frames() {
    mkdir -p "seeds/cfi/$1"
    seed_library frames control.c gcc "${@:2}"
    objcopy -O binary -j .eh_frame_hdr -j .eh_frame seeds/binary/frames/binary "seeds/cfi/$1/frames"
}

seed_cfi() {
    seed_frames control
}
