// bcryptprimitives.dll for Wine 8, which lacks it. Every Go program loads it at startup, so it also corrects two
// functions of ntdll in which Wine differs from Windows. Only the tests use it.
#define _WIN32_WINNT 0x0A00
#include <windows.h>
#include <winternl.h>
#include <ntsecapi.h>
#include <string.h>

#define NT_NOT_IMPLEMENTED ((NTSTATUS)0xC0000002)
#define NT_INVALID_INFO_CLASS ((NTSTATUS)0xC0000003)

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }

static NTSTATUS(WINAPI *wine_set_information)(HANDLE, IO_STATUS_BLOCK *, void *, ULONG, ULONG);
static NTSTATUS(WINAPI *wine_create_pipe)(HANDLE *, ULONG, OBJECT_ATTRIBUTES *, IO_STATUS_BLOCK *, ULONG, ULONG, ULONG,
                                          ULONG, ULONG, ULONG, ULONG, ULONG, ULONG, LARGE_INTEGER *);

// Reports an unknown information class as Windows does, so that os.RemoveAll falls back to an older one.
static NTSTATUS WINAPI set_information(HANDLE file, IO_STATUS_BLOCK *io, void *info, ULONG size, ULONG info_class) {
  NTSTATUS status = wine_set_information(file, io, info, size, info_class);
  return status == NT_NOT_IMPLEMENTED ? NT_INVALID_INFO_CLASS : status;
}

// On Windows, a pipe instance with neither read nor write access accepts no client, and go-winio reserves a name with
// one. Wine would connect the first client to it, so this occupies the instance.
static NTSTATUS WINAPI create_pipe(HANDLE *pipe, ULONG access, OBJECT_ATTRIBUTES *attributes, IO_STATUS_BLOCK *io,
                                   ULONG share_mode, ULONG disposition, ULONG options, ULONG type, ULONG read_mode,
                                   ULONG completion_mode, ULONG max_instances, ULONG input_bytes, ULONG output_bytes,
                                   LARGE_INTEGER *timeout) {
  NTSTATUS status = wine_create_pipe(pipe, access, attributes, io, share_mode, disposition, options, type, read_mode,
                                     completion_mode, max_instances, input_bytes, output_bytes, timeout);
  if (status != 0 || access != SYNCHRONIZE) return status;
  HANDLE client;
  IO_STATUS_BLOCK client_io;
  if (NtOpenFile(&client, SYNCHRONIZE, attributes, &client_io, share_mode, 0) == 0) CloseHandle(client);
  return status;
}

// Makes GetProcAddress return replacement for the function name of ntdll, and returns the original. An export is an
// unsigned 32-bit offset, so this library must be loaded less than 4 GiB above ntdll.
static void *replace_export(const char *name, void *replacement) {
  char *base = (char *)GetModuleHandleA("ntdll.dll");
  if ((ULONG_PTR)((char *)replacement - base) > MAXDWORD) return NULL;
  IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
  IMAGE_EXPORT_DIRECTORY *exports =
      (void *)(base + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress);
  DWORD *names = (void *)(base + exports->AddressOfNames);
  WORD *ordinals = (void *)(base + exports->AddressOfNameOrdinals);
  for (DWORD index = 0; index < exports->NumberOfNames; index++) {
    if (strcmp(base + names[index], name) != 0) continue;
    DWORD *offset = (DWORD *)(base + exports->AddressOfFunctions) + ordinals[index];
    DWORD old_protection;
    if (!VirtualProtect(offset, sizeof *offset, PAGE_READWRITE, &old_protection)) return NULL;
    void *original = base + *offset;
    *offset = (char *)replacement - base;
    return original;
  }
  return NULL;
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  wine_set_information = replace_export("NtSetInformationFile", set_information);
  wine_create_pipe = replace_export("NtCreateNamedPipeFile", create_pipe);
  return wine_set_information && wine_create_pipe;
}
