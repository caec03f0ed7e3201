[
    cc_test(
        name = name,
        srcs = [name + ".cc"],
        deps = [
            dep,
            "@gtest",
        ],
    )
    for name, dep in {
        "fft_kernel_test": "//runtime/cpu:fft",
        "sort_test": "//runtime/cpu:sort",
        "thread_pool_test": "//runtime/cpu:thread_pool",
    }.items()
]
