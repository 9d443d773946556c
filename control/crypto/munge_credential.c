#include "control/crypto/munge_credential.h"

#include <dlfcn.h>
#include <munge.h>
#include <stdlib.h>
#include <unistd.h>

/* Loaded by hand, because a cluster without munge must still be able to load this module. */
struct library {
    __typeof__(munge_ctx_create) *ctx_create;
    __typeof__(munge_ctx_set) *ctx_set;
    __typeof__(munge_ctx_destroy) *ctx_destroy;
    __typeof__(munge_encode) *encode;
    __typeof__(munge_decode) *decode;
    __typeof__(munge_strerror) *strerror;
};

static bool load(struct library *munge)
{
    void *handle = dlopen("libmunge.so.2", RTLD_NOW);
    if (!handle)
        return false;
    *munge = (struct library){
        dlsym(handle, "munge_ctx_create"),  dlsym(handle, "munge_ctx_set"),
        dlsym(handle, "munge_ctx_destroy"), dlsym(handle, "munge_encode"),
        dlsym(handle, "munge_decode"),      dlsym(handle, "munge_strerror"),
    };
    return true;
}

char *credential_wrap(struct bytes payload, int seconds_valid)
{
    struct library munge;
    munge_ctx_t context = load(&munge) ? munge.ctx_create() : NULL;
    if (!context)
        return NULL;
    /* The cipher is named because a site may have made "none" the default. */
    char *credential = NULL;
    if (munge.ctx_set(context, MUNGE_OPT_UID_RESTRICTION, geteuid()) == EMUNGE_SUCCESS &&
        munge.ctx_set(context, MUNGE_OPT_TTL, seconds_valid) == EMUNGE_SUCCESS &&
        munge.ctx_set(context, MUNGE_OPT_CIPHER_TYPE, MUNGE_CIPHER_AES128) == EMUNGE_SUCCESS)
        munge.encode(&credential, context, payload.data, (int)payload.len);
    munge.ctx_destroy(context);
    return credential;
}

static int explain(const struct library *munge, munge_err_t status, struct error *err)
{
    error_set(err, "munge refuses the credential: %s", munge->strerror(status));
    switch (status) {
    case EMUNGE_SOCKET:
        return error_advise(err, "if only some nodes run munged, use --no-munge");
    case EMUNGE_CRED_INVALID:
        return error_advise(err, "if the nodes have different munge keys, use --no-munge");
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
        return error_advise(err, "the nodes' clocks must agree to within the --launch-timeout");
    case EMUNGE_CRED_REPLAYED:
        return error_advise(err, "a process of yours on this node has already used it");
    default:
        return -1;
    }
}

int credential_unwrap(const char *credential, struct buffer *payload, struct error *err)
{
    struct library munge;
    if (!load(&munge)) {
        error_set(err, "%s", dlerror());
        return error_advise(err, "if only some nodes have munge, use --no-munge");
    }
    void *data = NULL;
    int size = 0;
    uid_t maker = 0;
    munge_err_t status = munge.decode(credential, NULL, &data, &size, &maker, NULL);
    int result = 0;
    if (status != EMUNGE_SUCCESS)
        result = explain(&munge, status, err);
    else if (maker != geteuid())
        result = error_set(err, "the credential was made by another user, %u", maker);
    else
        buffer_append(payload, (struct bytes){data, (size_t)size});
    free(data);
    return result;
}
