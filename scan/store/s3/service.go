package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"prunefs/scan/store"
)

// service is the backend that talks to the server.
type service struct {
	sdk         *awss3.Client
	credentials *credentials // nil if anonymous
	bucket      string
	endpoint    string       // for messages
	region      atomic.Value // a string, corrected when the server names another
}

// call makes one request, with the region and credentials that hold now.
func call[In, Out any](ctx context.Context, s *service, input In,
	request func(context.Context, In, ...func(*awss3.Options)) (Out, error),
) (output Out, err error) {
	region := s.region.Load().(string)
	var keys aws.Credentials
	if s.credentials != nil {
		if keys, err = s.credentials.Retrieve(ctx); err != nil {
			return output, err
		}
	}
	output, err = request(ctx, input, func(o *awss3.Options) {
		o.Region = region
		if s.credentials != nil {
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil })
		}
	})
	if err == nil {
		return output, nil
	}
	refusal, refused := refusalOf(err)
	if !refused {
		return output, s.explainBreak(err)
	}
	err = s.explainRefusal(refusal)
	if refusal.region != "" && refusal.region != region {
		s.region.Store(refusal.region)
		return output, passing{err, true}
	}
	if errors.Is(err, store.ErrDenied) && s.credentials != nil && s.credentials.renewed(ctx, keys) {
		return output, passing{err, true}
	}
	return output, err
}

func (s *service) list(ctx context.Context, q store.Query) (page, error) {
	prefix := strings.TrimPrefix(q.Folder+"/", "/")
	input := &awss3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix}
	if !q.Deep {
		input.Delimiter = aws.String("/")
	}
	if q.Token != "" {
		input.ContinuationToken = &q.Token
	} else if q.After != "" {
		input.StartAfter = aws.String(prefix + q.After)
	}
	if q.Limit > 0 {
		input.MaxKeys = aws.Int32(int32(q.Limit))
	}
	output, err := call(ctx, s, input, s.sdk.ListObjectsV2)
	if err != nil {
		return page{}, err
	}
	// The SDK takes an empty answer, or any other XML, for an empty listing.
	if output.IsTruncated == nil && output.Name == nil {
		return page{}, passing{error: fmt.Errorf("the endpoint %s did not answer with an S3 listing", s.endpoint)}
	}
	p := page{entries: entriesOf(output, prefix, q.Deep)}
	if aws.ToBool(output.IsTruncated) {
		if p.next = aws.ToString(output.NextContinuationToken); p.next == "" || p.next == q.Token {
			return page{}, fmt.Errorf("the endpoint %s cut a listing short and gave no way to continue it", s.endpoint)
		}
	}
	p.exists = len(output.Contents)+len(output.CommonPrefixes) > 0 || p.next != ""
	return p, nil
}

func entriesOf(output *awss3.ListObjectsV2Output, prefix string, deep bool) []store.Object {
	entries := make([]store.Object, 0, len(output.Contents)+len(output.CommonPrefixes))
	addFolder := func(key string) {
		if key = strings.TrimSuffix(key, "/"); !deep && strings.HasPrefix(key, prefix) && key != prefix {
			entries = append(entries, store.Object{Path: key, Dir: true})
		}
	}
	for _, item := range output.Contents {
		if key := aws.ToString(item.Key); strings.HasSuffix(key, "/") {
			addFolder(key) // a marker, which some servers do not roll up into a prefix
		} else if strings.HasPrefix(key, prefix) {
			entries = append(entries, store.Object{
				Path: key, Size: aws.ToInt64(item.Size), ModTime: aws.ToTime(item.LastModified), Version: bareETag(item.ETag),
			})
		}
	}
	for _, item := range output.CommonPrefixes {
		addFolder(aws.ToString(item.Prefix))
	}
	return entries
}

// bareETag drops the quotes, which some servers put in headers but not in listings.
func bareETag(etag *string) string {
	return strings.Trim(strings.TrimPrefix(aws.ToString(etag), "W/"), `"`)
}

func (s *service) head(ctx context.Context, key string) (store.Object, error) {
	output, err := call(ctx, s, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: &key}, s.sdk.HeadObject)
	if err != nil {
		return store.Object{}, err
	}
	return store.Object{
		Path: key, Size: aws.ToInt64(output.ContentLength), ModTime: aws.ToTime(output.LastModified), Version: bareETag(output.ETag),
		// Stores with real folders answer for those too.
		Dir: strings.Contains(aws.ToString(output.ContentType), "directory"),
	}, nil
}

func (s *service) get(ctx context.Context, r *read) error {
	input := &awss3.GetObjectInput{
		Bucket: &s.bucket, Key: &r.object.Path,
		Range: aws.String(fmt.Sprintf("bytes=%d-%d", r.offset, r.offset+int64(len(r.into))-1)),
	}
	if r.etag != "" {
		input.IfMatch = aws.String(`"` + r.etag + `"`)
	}
	output, err := call(ctx, s, input, s.sdk.GetObject)
	if err != nil {
		return err
	}
	defer output.Body.Close()
	if err := s.checkAnswer(r, output); err != nil {
		return err
	}
	n, err := io.ReadFull(output.Body, r.into)
	store.MeterOf(ctx).Bytes.Add(int64(n))
	r.offset, r.into = r.offset+int64(n), r.into[n:]
	if err != nil {
		return s.explainBreak(err)
	}
	return nil
}

// checkAnswer does not trust the server to have honoured If-Match or Range.
func (s *service) checkAnswer(r *read, output *awss3.GetObjectOutput) error {
	if etag := bareETag(output.ETag); r.etag == "" {
		r.etag = etag
	} else if etag != "" && etag != r.etag {
		return store.ErrChanged
	}
	var first, last int64
	size := aws.ToInt64(output.ContentLength)
	if output.ContentRange != nil {
		if _, err := fmt.Sscanf(*output.ContentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
			first = -1
		}
	}
	if first != r.offset {
		return fmt.Errorf("the endpoint %s does not honour ranged reads", s.endpoint)
	}
	if size != r.object.Size {
		return wrongSize(size)
	}
	return nil
}
