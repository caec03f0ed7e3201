load("@toolchain//:env.bzl", "MPICH_ENV", "OPENMPI_ENV")

MPIS = {
    "mpich": MPICH_ENV,
    "openmpi": OPENMPI_ENV,
}

# On their own they are one rank, without MPI.
[
    cc_test(
        name = name + "_test",
        srcs = [name + "_test.cc"],
        deps = ["//tests/support"],
    )
    for name in [
        "collectives",
        "refusals",
    ]
]

[
    sh_test(
        name = "collectives_on_%d_%s_test" % (ranks, mpi),
        srcs = ["launch.sh"],
        args = [
            str(ranks),
            "$(rootpath :collectives_test)",
        ],
        data = [":collectives_test"],
        env = {"MPI": prefix},
        tags = ["cpu:%d" % min(ranks, 2)],
    )
    for mpi, prefix in MPIS.items()
    for ranks in [
        1,
        2,
        4,
    ]
]

sh_test(
    name = "collectives_on_mock_test",
    srcs = ["on_mock.sh"],
    data = [
        "launch.sh",
        ":collectives_test",
        "//tests/gpu/mock_driver",
    ],
    env = {"MPI": OPENMPI_ENV},
    tags = [
        "cpu:2",
        "mock",
    ],
)

cc_binary(
    name = "job",
    srcs = ["job.cc"],
    deps = ["//:tangram"],
)

[
    sh_test(
        name = "jobs_on_%s_test" % mpi,
        srcs = ["jobs.sh"],
        data = [
            "host.c",
            "launch.sh",
            ":job",
            "//examples:data/digits.csv",
            "//examples:data_parallel",
            "//examples:wave_inversion",
        ],
        env = {"MPI": prefix},
        tags = ["cpu:2"],
    )
    for mpi, prefix in MPIS.items()
]
