import type { JSX } from 'preact';
import { ModelView, type ModelViewProps } from '../model-view.tsx';
import { ZoomFrame } from './zoom-frame.tsx';

/** The model view with pan and zoom. Apart from it, so that a server can render that without the browser's packages. */
export function LiveModelView(props: ModelViewProps): JSX.Element {
  return <ModelView key={props.report.urn} {...props} Frame={ZoomFrame} />;
}
