// Compares a function in AMD's headers with the widths of the arguments that the driver gives it.

#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

template <size_t Bytes>
struct In {
    template <class T>
    static constexpr bool FITS = sizeof(T) == Bytes;
};

template <size_t Bytes>
struct Out {
    template <class T>
    static constexpr bool FITS = sizeof(*T{}) == Bytes;
};

template <class... Ours>
struct Takes {
    template <class Result, class... Theirs>
    static constexpr bool matches(Result (*)(Theirs...)) {
        return sizeof(Result) == 4 && (Ours::template FITS<Theirs> && ...);
    }
};
