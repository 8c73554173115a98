package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve/reports"
)

const annotationPrefix = "allot/"

// The service itself writes these annotations, unless the owner has.
const (
	requestKey   = annotationPrefix + "request"
	requestPSKey = annotationPrefix + "request-ps"
	gpuTypesKey  = annotationPrefix + "gpu-types"
)

// anyType is the value of gpuTypesKey that allows every type.
const anyType = "any"

// maxTextBytes limits the annotations whose text is kept.
const maxTextBytes = 1024

// annotationKeys lists the annotations that readAnnotation knows, for a message.
const annotationKeys = "min-gpus, max-gpus, elastic, terms, gpu-types, model, user, duration, total-steps, " +
	"time-limit, tgs-id, request or request-ps"

// readAnnotation takes the value of one annotation into a job.
func (j *jobObject) readAnnotation(key, value string) error {
	r := &j.Record
	switch key {
	case "allot/min-gpus":
		return readCount(&r.MinGPUs, value, 1, job.MaxTasks)
	case "allot/max-gpus":
		return readCount(&r.MaxGPUs, value, 1, job.MaxTasks)
	case requestKey:
		return readCount(&r.Request.Workers, value, 1, job.MaxTasks)
	case requestPSKey:
		return readCount(&r.Request.PS, value, 0, job.MaxTasks)
	case "allot/total-steps":
		return readCount(&j.TotalSteps, value, 1, reports.MaxSteps)
	case "allot/tgs-id":
		j.TGSID = new(uint32)
		return readCount(j.TGSID, value, 0, math.MaxUint32)
	case "allot/duration":
		return readTime(&r.Duration, value)
	case "allot/time-limit":
		return readTime(&r.TimeLimit, value)
	case "allot/terms":
		return r.Elasticity.UnmarshalText([]byte(value))
	case "allot/elastic":
		return readBool(&j.Elastic, value)
	case "allot/model":
		r.Model = value
	case "allot/user":
		r.User = value
	case gpuTypesKey:
		j.readGPUTypes(value)
	default:
		return errors.New("there is no such annotation; use " + annotationPrefix + annotationKeys)
	}
	return nil
}

// readAnnotations takes a job's annotations into the job. An annotation of Allot's that is not known is a typing error.
func (j *jobObject) readAnnotations(annotations map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(key, annotationPrefix) || key == OptInLabel {
			continue
		}
		value := strings.TrimSpace(annotations[key])
		if len(value) > maxTextBytes {
			return fmt.Errorf("its annotation %s is longer than %d bytes", key, maxTextBytes)
		}
		if err := j.readAnnotation(key, value); err != nil {
			return fmt.Errorf("its annotation %s is %.60q: %w", key, value, err)
		}
	}
	return nil
}

func readCount[T int | int32 | uint32 | float64](field *T, value string, least, most int64) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least || n > most {
		return fmt.Errorf("write a whole number from %d to %d", least, most)
	}
	*field = T(n)
	return nil
}

func readTime(field *float64, value string) error {
	var seconds job.Seconds
	if err := seconds.UnmarshalText([]byte(value)); err != nil || seconds <= 0 || seconds > job.MaxSpan {
		return errors.New("write a time such as 90m or 12h")
	}
	*field = float64(seconds)
	return nil
}

func readBool(field *bool, value string) (err error) {
	if *field, err = strconv.ParseBool(value); err != nil {
		return errors.New("write true or false")
	}
	return nil
}

// readGPUTypes takes a list of types.
func (j *jobObject) readGPUTypes(list string) {
	j.Record.AllowedGPUTypes = strings.ReplaceAll(list, ",", job.GPUTypeSeparator)
	if strings.EqualFold(list, anyType) {
		j.Record.AllowedGPUTypes = ""
	}
}

// noteUnwritten notes the annotations that the first patch must add.
func (j *jobObject) noteUnwritten(annotations map[string]string) {
	needed := map[string]string{}
	if j.Record.Elasticity == job.Elastic || j.manifest.Kind == kube.Volcano {
		needed[requestKey] = strconv.Itoa(j.Record.Request.Workers)
		if ps := j.Record.Request.PS; ps > 0 {
			needed[requestPSKey] = strconv.Itoa(ps)
		}
	}
	if j.CanSelectNodes {
		needed[gpuTypesKey] = cmp.Or(j.Record.AllowedGPUTypes, anyType)
	}
	maps.DeleteFunc(needed, func(key, _ string) bool {
		_, isThere := annotations[key]
		return isThere
	})
	if len(needed) > 0 {
		j.unwritten = needed
	}
}
