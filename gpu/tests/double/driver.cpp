// A test double of NVIDIA's driver and NVRTC or, with -DHIP, of AMD's runtime and hiprtc.
//
// It runs the generated C on the CPU, and checks our calls, not the vendors' behaviour. Work is queued, and done as
// late as the events allow or, for every other upload, as early, so that a missing wait gives a wrong answer.
// SPECTILE_DOUBLE makes it misbehave: old, empty, hang, fault or reject.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#ifdef HIP
#define API(cuda, hip) extern "C" int hip
#else
#define API(cuda, hip) extern "C" int cuda
#endif

namespace {

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NO_CONTEXT = 201, NOT_READY = 600, FAULT = 700 };
constexpr size_t MEMORY = size_t{1} << 30;

struct Stream;
struct Event {
    Stream* stream = nullptr;
    size_t count = 0;
};
struct Stream {
    // Each waits for its event, and then does its work.
    std::deque<std::pair<Event, std::function<void()>>> queue;
    size_t done = 0;
};
struct Kernel {
    void (*run)(unsigned groups, unsigned threads, void** arguments);
    const size_t* sizes;
};
using Blocks = std::map<const char*, size_t>;

std::recursive_mutex mutex;
Blocks device_blocks, pinned_blocks;
std::deque<Stream> streams(1);
size_t allocated, uploads, launches;
thread_local void* context;

bool is(const char* mode) {
    const char* chosen = getenv("SPECTILE_DOUBLE");
    return chosen && !strcmp(chosen, mode);
}

Stream* or_default(Stream* stream) { return stream ? stream : &streams[0]; }

Event end_of(Stream* stream) { return {stream, stream->done + stream->queue.size()}; }

void reach(Event event) {
    while (event.stream && event.stream->done < event.count) {
        auto [awaited, work] = event.stream->queue.front();
        reach(awaited);
        work();
        event.stream->queue.pop_front();
        event.stream->done++;
    }
}

void finish_all() {
    while (is("hang") && launches) pause();
    for (Stream& stream : streams) reach(end_of(&stream));
}

bool holds(const Blocks& blocks, const void* address, size_t len) {
    auto start = static_cast<const char*>(address);
    auto after = blocks.upper_bound(start);
    return after != blocks.begin() && start + len <= std::prev(after)->first + std::prev(after)->second;
}

int take(Blocks& blocks, void** address, size_t bytes) {
    if (!bytes) return INVALID_VALUE;
    if (allocated + bytes > MEMORY) return OUT_OF_MEMORY;
    if (posix_memalign(address, 256, bytes)) return OUT_OF_MEMORY;
    blocks[static_cast<char*>(memset(*address, 0xA5, bytes))] = bytes;
    allocated += bytes;
    return 0;
}

int release(Blocks& blocks, char* address) {
    finish_all();
    if (!blocks.count(address)) abort();
    allocated -= blocks[address];
    blocks.erase(address);
    free(address);
    return 0;
}

template <class T, class Value>
int give(T* place, Value value) {
    *place = value;
    return 0;
}

}  // namespace

#define ENTER                         \
    std::lock_guard guard(mutex);     \
    if (!context) return NO_CONTEXT

#ifdef HIP
extern "C" int hipSetDevice(int) { return give(&context, &mutex); }
#else
extern "C" int cuDevicePrimaryCtxRetain(void** made, int) { return give(made, &mutex); }
extern "C" int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
extern "C" int cuCtxGetCurrent(void** current) { return give(current, context); }
extern "C" int cuCtxSetCurrent(void* current) { return give(&context, current); }
extern "C" int cuCtxSynchronize() { ENTER; return finish_all(), 0; }
extern "C" int cuStreamSynchronize(Stream* stream) { ENTER; return reach(end_of(or_default(stream))), 0; }
extern "C" int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
extern "C" int nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }
extern "C" int nvrtcGetPTXSize() { abort(); }
extern "C" int nvrtcGetPTX() { abort(); }
#endif

API(cuInit, hipInit)(unsigned) { return is("empty") ? NO_DEVICE : 0; }
API(cuDriverGetVersion, hipDriverGetVersion)(int* version) {
#ifdef HIP
    return give(version, is("old") ? 50700000 : 60300000);
#else
    return give(version, is("old") ? 11080 : 13000);
#endif
}
API(cuDeviceGetCount, hipGetDeviceCount)(int* count) { return give(count, 2); }
API(cuDeviceGet, hipDeviceGet)(int* device, int ordinal) { return give(device, ordinal); }
API(cuDeviceGetName, hipDeviceGetName)(char* name, int len, int) { return snprintf(name, len, "Test double"), 0; }
API(cuDeviceGetPCIBusId, hipDeviceGetPCIBusId)(char* address, int len, int device) {
    return snprintf(address, len, "0000:0A:0%d.0", device), 0;
}
API(cuDeviceGetAttribute, hipDeviceGetAttribute)(int* value, int attribute, int) {
#ifdef HIP
    std::map<int, int> values{{56, 1024}, {74, 65536}, {63, 4}, {23, 9}, {61, 4}};
#else
    std::map<int, int> values{{1, 1024}, {8, 49152}, {16, 4}, {75, 9}, {76, 0}};
#endif
    return give(value, values[attribute]);
}
API(cuDeviceTotalMem_v2, hipDeviceTotalMem)(size_t* bytes, int) { return give(bytes, MEMORY); }
API(cuMemGetInfo_v2, hipMemGetInfo)(size_t* free, size_t* total) {
    ENTER;
    return give(free, MEMORY - allocated) | give(total, MEMORY);
}
API(cuMemAlloc_v2, hipMalloc)(void** address, size_t bytes) { ENTER; return take(device_blocks, address, bytes); }
API(cuMemFree_v2, hipFree)(char* address) { ENTER; return release(device_blocks, address); }
API(cuMemHostAlloc, hipHostMalloc)(void** address, size_t bytes, unsigned) { ENTER; return take(pinned_blocks, address, bytes); }
API(cuMemFreeHost, hipHostFree)(char* address) { ENTER; return release(pinned_blocks, address); }

API(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync)(void* to, const void* from, size_t len, Stream* stream) {
    ENTER;
    if (!holds(device_blocks, to, len)) return INVALID_VALUE;
    or_default(stream)->queue.push_back({{}, [=] { memcpy(to, from, len); }});
    if (!holds(pinned_blocks, from, len) || ++uploads % 2) reach(end_of(or_default(stream)));
    return 0;
}
API(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)(void* to, const void* from, size_t len, Stream* stream) {
    ENTER;
    if (!holds(device_blocks, from, len) || !holds(pinned_blocks, to, len)) return INVALID_VALUE;
    or_default(stream)->queue.push_back({{}, [=] { memcpy(to, from, len); }});
    return 0;
}

API(cuStreamCreate, hipStreamCreateWithFlags)(Stream** made, unsigned) { ENTER; return give(made, &streams.emplace_back()); }
API(cuStreamDestroy_v2, hipStreamDestroy)(Stream*) { ENTER; return 0; }
API(cuStreamWaitEvent, hipStreamWaitEvent)(Stream* stream, Event* event, unsigned) {
    ENTER;
    return or_default(stream)->queue.push_back({*event, [] {}}), 0;
}
API(cuEventCreate, hipEventCreateWithFlags)(Event** made, unsigned) { ENTER; return give(made, new Event); }
API(cuEventDestroy_v2, hipEventDestroy)(Event* event) { ENTER; return delete event, 0; }
API(cuEventRecord, hipEventRecord)(Event* event, Stream* stream) { ENTER; return give(event, end_of(or_default(stream))); }
API(cuEventQuery, hipEventQuery)(Event* event) {
    ENTER;
    if (launches && (is("hang") || is("fault"))) return is("hang") ? NOT_READY : FAULT;
    bool was_done = !event->stream || event->stream->done >= event->count;
    reach(*event);
    return was_done ? 0 : NOT_READY;
}

// The image is the path of a library, which the compiler below has built.
API(cuModuleLoadData, hipModuleLoadData)(void** module, const char* image) {
    ENTER;
    return (*module = dlopen(image, RTLD_NOW)) ? 0 : INVALID_VALUE;
}
API(cuModuleUnload, hipModuleUnload)(void*) { ENTER; return finish_all(), 0; }
API(cuModuleGetFunction, hipModuleGetFunction)(void** function, void* module, const char* name) {
    ENTER;
    return dlsym(module, name) ? give(function, dlsym(module, "kernel")) : INVALID_VALUE;
}
API(cuLaunchKernel, hipModuleLaunchKernel)(Kernel* kernel, unsigned groups, unsigned, unsigned, unsigned threads,
                                           unsigned, unsigned, unsigned, Stream* stream, void** arguments, void**) {
    ENTER;
    if (!groups || !threads || threads > 1024) return INVALID_VALUE;
    std::vector<void*> values;
    for (const size_t* size = kernel->sizes; *size; size++, arguments++) {
        memcpy(&values.emplace_back(), *arguments, *size);
        if (*size == sizeof(void*) && !holds(device_blocks, values.back(), 1)) return INVALID_VALUE;
    }
    or_default(stream)->queue.push_back({{}, [=]() mutable { kernel->run(groups, threads, values.data()); }});
    launches++;
    return 0;
}

struct Program {
    std::string source, image, log;
};

API(nvrtcCreateProgram, hiprtcCreateProgram)(Program** made, const char* source, const char*, int, void*, void*) {
    return give(made, new Program{source, "", ""});
}
API(nvrtcCompileProgram, hiprtcCompileProgram)(Program* program, int, const char**) {
    if (is("reject")) return program->log = "the double rejects it", 6;
    std::lock_guard guard(mutex);
    std::string path = std::string(CACHE "/") + std::to_string(std::hash<std::string>{}(program->source));
    program->image = path + ".so";
    if (!access(program->image.c_str(), R_OK)) return 0;
    path += "." + std::to_string(getpid());
    std::ofstream(path + ".cpp") << "#include \"threads.h\"\n" << program->source << "EXPORT(spectile)\n";
    std::string command = "g++ -std=c++17 -Og -w -fno-gnu-unique -shared -fPIC -I'" HEADERS "' -o '" + path + "' '" + path + ".cpp'";
    return system(command.c_str()) || rename(path.c_str(), program->image.c_str()) ? 6 : 0;
}
API(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize)(Program* program, size_t* len) { return give(len, program->log.size() + 1); }
API(nvrtcGetProgramLog, hiprtcGetProgramLog)(Program* program, char* log) { return strcpy(log, program->log.c_str()), 0; }
API(nvrtcGetCUBINSize, hiprtcGetCodeSize)(Program* program, size_t* len) { return give(len, program->image.size() + 1); }
API(nvrtcGetCUBIN, hiprtcGetCode)(Program* program, char* image) { return strcpy(image, program->image.c_str()), 0; }
API(nvrtcDestroyProgram, hiprtcDestroyProgram)(Program** program) { return delete *program, 0; }
