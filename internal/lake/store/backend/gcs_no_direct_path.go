//go:build disable_grpc_modules

package backend

import "os"

// That tag leaves out the 13 MB by which gRPC finds GCS directly from inside Google's cloud. The SDK
// would still try to, and fail. Told not to, a `grpc=true` store goes by the usual front end.
func init() {
	_ = os.Setenv("GOOGLE_CLOUD_DISABLE_DIRECT_PATH", "true") // the name is valid
}
